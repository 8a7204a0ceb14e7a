/* The functions of a JIT's object, as code that fetches its details when it is sampled. */
#pragma once

#include "code/code.h"
#include "runtime/gdb_jit/object.h"

#define GDB_JIT_MODULE "GDB JIT interface"

/* An array of struct code, which it owns. Text without a symbol is named by its section. */
GPtrArray *gdb_jit_functions_list(struct gdb_jit_object *object);

/* The same function as new code, which is marked as ambiguous. */
struct code *gdb_jit_functions_copy_as_ambiguous(const struct code *code);

/*
 * The text that holds the code, with the relocations that pin its instructions; it lives as long as
 * the code. NULL for code that came by another way.
 */
const struct gdb_jit_text *gdb_jit_functions_text_of(const struct code *code);
