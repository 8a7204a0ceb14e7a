/*
 * The functions that have been met on a process's stacks. Many live for less than a millisecond,
 * as a module's body does, and others then get their addresses. So each is read while its thread
 * holds still, and is known again only by a hash of its content. Any thread may call these.
 */
#pragma once

#include "code/code.h"

/* Numbers for what is no function. */
#define SCRIPT_NO_FUNCTION 0
#define SCRIPT_HIDDEN 1 /* the interpreter's own */

struct script_functions *script_functions_create(void);
void script_functions_destroy(struct script_functions *functions);

uint32_t script_functions_find(struct script_functions *functions, uint64_t address, uint32_t hash);

/* Takes the code, which may be NULL, and returns its number. */
uint32_t script_functions_add(struct script_functions *functions, uint64_t address, uint32_t hash,
                              struct code *code);

/* The number that the next will get. */
uint32_t script_functions_next(struct script_functions *functions);

/* Those from this number on may have changed while they were read, so they are not found again. */
void script_functions_doubt(struct script_functions *functions, uint32_t first);

/* A reference to the function, or NULL if it has been forgotten. */
struct code *script_functions_get(struct script_functions *functions, uint32_t number);

/* Code without machine code, whose addresses are the `size` positions in its bytecode. */
struct code *script_function_create(const char *module, const char *name, const char *file,
                                    uint32_t line, uint64_t size);

/* Says that the bytecode from this position on is of that line. Positions must not decrease. */
void script_function_mark_line(struct code *code, uint32_t position, uint32_t line);
