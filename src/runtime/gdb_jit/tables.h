/* The unwind table and the DWARF of a JIT's object, relocated to where its code lies. */
#pragma once

#include "code/code.h"

/* `near` is an address within its code. It keeps nothing of the Elf. */
struct gdb_jit_tables *gdb_jit_tables_create(Elf *elf, const struct arch *arch, uint64_t near);
void gdb_jit_tables_destroy(struct gdb_jit_tables *tables);

/* Gives the code its unwind rules and its sources, as far as the object has them. */
void gdb_jit_tables_describe(struct gdb_jit_tables *tables, struct code *code);
