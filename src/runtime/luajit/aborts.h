/*
 * Traces that the compiler has given up. It keeps the last 64 places where one began, each with a
 * penalty that doubles at every attempt, and the reason.
 */
#pragma once

#include "runtime/luajit/functions.h"
#include "runtime/runtime.h"

enum {
    LUAJIT_MOST_COMPILERS = 16
};

/* All zeros is a new one. */
struct luajit_aborts {
    uint64_t dispatch_tables[LUAJIT_MOST_COMPILERS]; /* that samples in the interpreter had */
    size_t count;
    struct id_table marked; /* by place: the state that was last marked */
    uint64_t next_poll;
};

void luajit_aborts_add(struct luajit_aborts *aborts, uint64_t dispatch);
void luajit_aborts_poll(struct luajit_aborts *aborts, struct runtime_process *process,
                        struct luajit_functions *functions);
void luajit_aborts_clear(struct luajit_aborts *aborts);
