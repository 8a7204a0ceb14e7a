/*
 * The GDB JIT interface: a list of ELF objects in memory, and a function that is called after each
 * change so that a debugger's breakpoint fires. An object costs far more than a registration, and
 * with a debugger attached each change stops the process, so this is done only on request.
 */
#pragma once

#include <jitscope/registry.h>

#include "buffer.h"

/* NULL when memory runs out. */
struct gdb_entry *gdb_announce(const struct jitscope_entry *entry);
void gdb_withdraw(struct gdb_entry *announced);

/* Writes an object with the function's symbol, unwind rules and lines into an empty buffer. */
void gdb_write_object(struct buffer *out, const struct jitscope_entry *entry);

/* The DWARF sections of that object. */
void gdb_write_abbreviations(struct buffer *out, const struct jitscope_entry *entry);
void gdb_write_debug_info(struct buffer *out, const struct jitscope_entry *entry);
void gdb_write_lines(struct buffer *out, const struct jitscope_entry *entry);
