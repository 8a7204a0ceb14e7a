/* The Lua functions of a process, found by the address of any of their bytecodes. */
#pragma once

#include "code/address_space.h"

struct luajit_functions *luajit_functions_create(struct address_space *space);
void luajit_functions_destroy(struct luajit_functions *functions);

/* From now on, what is remembered is checked against the process before it is used again. */
void luajit_functions_doubt(struct luajit_functions *functions);

struct luajit_place {
    struct code *function; /* as the interpreter runs it; valid until address_space_collect() */
    uint32_t index;        /* of the bytecode */
    uint32_t line;         /* 0 in a stripped chunk */
};

/* False if no function has a bytecode there. */
bool luajit_functions_locate(struct luajit_functions *functions, uint64_t address,
                             struct luajit_place *place);

/* The bytecode at an index of a function that has been located, or 0. */
uint32_t luajit_function_instruction(const struct code *function, uint64_t index);
