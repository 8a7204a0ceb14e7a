/* A function's table of call sites and handlers (its LSDA), as C++, Rust and C write it. */
#pragma once

#include "code/cfi/eh_frame.h"
#include "rewrite/assembly.h"

struct call_site {
    uint64_t start, end;
    uint64_t landing_pad; /* 0: none. Set it to the pad's new address before carrying. */
    uint64_t action;
};

struct exception_table {
    GArray *sites; /* ascending */

    /* Private. */
    struct cursor actions, specifications;
    GArray *types; /* of addresses; the first is the last in the table */
    uint8_t type_encoding;
};

/* `bytes` start at the entry's table, and must outlive the result. NULL if we cannot read it. */
struct exception_table *exception_table_read(const struct eh_entry *entry, struct cursor bytes);
void exception_table_destroy(struct exception_table *table);

/*
 * Appends the table for code that starts at the first of the spans. The first byte of `bytes` is
 * to lie at `address`. Landing pads must be in that code, and not at its very start.
 */
void exception_table_carry(const struct exception_table *table, const GArray *spans,
                           uint64_t address, GByteArray *bytes);

DEFINE_AUTO(exception_table, exception_table_destroy)
