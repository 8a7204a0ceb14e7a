/*
 * The code objects that have been met on stacks. Many live for less than a millisecond, as a
 * module's does, and others then get their addresses. So each is read while its thread holds still,
 * and is known again only by its content.
 */
#pragma once

#include "code/code.h"
#include "runtime/python/layout.h"
#include "target/target.h"

#define PYTHON_MODULE "CPython"

/* One process's interpreter. */
struct python {
    struct target target;
    struct python_layout layout;
    uint64_t bias;
};

/* Numbers for what is no function. */
#define PYTHON_NO_CODE 0
#define PYTHON_HIDDEN 1 /* the interpreter's own */

struct python_functions *python_functions_create(const struct python *python);
void python_functions_destroy(struct python_functions *functions);

/* Gives each of these code objects its number. Any thread may call it. */
void python_functions_identify(struct python_functions *functions, const uint64_t *objects,
                               size_t count, uint32_t *numbers);

/* A reference to the function, or NULL if it has been forgotten. Any thread may call it. */
struct code *python_functions_get(struct python_functions *functions, uint32_t number);
