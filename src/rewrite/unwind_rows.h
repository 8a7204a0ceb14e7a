/* Carries the rows of an unwind entry over to code that was moved, in any order. */
#pragma once

#include "code/cfi/eh_frame.h"
#include "rewrite/assembly.h"

/* NULL if the entry's program is damaged or has an operation that we do not know. */
struct unwind_rows *unwind_rows_read(const struct eh_entry *entry);
void unwind_rows_destroy(struct unwind_rows *rows);

/* Whether the frame at an address is as it is when a function has just been called. */
bool unwind_rows_is_entry_state(const struct unwind_rows *rows, const struct arch *arch,
                                uint64_t address);

/*
 * Appends the program of an entry, with the same CIE, that starts at the first of the spans and
 * gives each byte of them the row of its origin.
 */
void unwind_rows_carry(const struct unwind_rows *rows, const struct arch *arch, const GArray *spans,
                       GByteArray *program);

DEFINE_AUTO(unwind_rows, unwind_rows_destroy)
