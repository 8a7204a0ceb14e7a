/*
 * Interning for keys that hang from the rows of some other table, as callees do from a stack. Most
 * rows have a single key, and it lies in an array at the row's index, so that going through rows in
 * order goes through memory in order. A hash table of millions would miss the cache every time.
 * The memory follows the highest row, however few are used.
 */
#pragma once

#include "base/containers/id_table.h"

/* All zeros is an empty table. */
struct row_table {
    struct row_table_entry *firsts;
    size_t length, capacity;
    struct id_table others;
};

/* These are as in base/containers/id_table.h. */
uint32_t *row_table_slot(struct row_table *table, uint32_t row, uint64_t key);
uint32_t row_table_get(const struct row_table *table, uint32_t row, uint64_t key);
void row_table_clear(struct row_table *table);
