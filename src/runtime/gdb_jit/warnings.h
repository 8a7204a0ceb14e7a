/* Tells the user what we could not read of one list of objects. */
#pragma once

#include "runtime/gdb_jit/watcher.h"
#include "runtime/runtime.h"

/* How a list was when we began to watch it. Nothing tells how many objects had come and gone. */
struct gdb_jit_beginning {
    uint64_t time; /* 0 if no sample precedes it */
    bool is_readable;
    struct gdb_jit_descriptor descriptor;
    uint64_t unknown_samples, last_sample; /* before that time */
};

/* Call it for each frame in unknown code. */
static inline void gdb_jit_beginning_count(struct gdb_jit_beginning *beginning, uint64_t time)
{
    beginning->unknown_samples += time < beginning->time && time != beginning->last_sample;
    beginning->last_sample = time;
}

/* `last_unknown` is when a sample last fell in unknown code. */
void gdb_jit_warn(const struct runtime_process *process, const struct gdb_jit_losses *losses,
                  const struct gdb_jit_beginning *beginning, uint64_t last_unknown);
