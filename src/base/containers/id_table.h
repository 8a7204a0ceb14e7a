/*
 * Interning: a map from a pair of numbers to a nonzero id. It is on the per-frame path, where
 * GHashTable would cost an allocation for each key and an indirect call for each probe.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct id_table_entry {
    uint64_t first;
    uint32_t second;
    uint32_t id;
};

/* All zeros is an empty table. */
struct id_table {
    struct id_table_entry *entries;
    size_t capacity;
    size_t count;
};

/*
 * The place of the key's id. It holds 0 for a new key, and the caller then stores an id there.
 * The pointer is valid until the next call.
 */
uint32_t *id_table_slot(struct id_table *table, uint64_t first, uint32_t second);

/* The key's id, or 0. */
uint32_t id_table_get(const struct id_table *table, uint64_t first, uint32_t second);

/* Frees the memory and leaves an empty table. */
void id_table_clear(struct id_table *table);

static inline uint64_t id_table_hash(uint64_t first, uint64_t second)
{
    uint64_t mixed = first * 0x9e3779b97f4a7c15 + second * 0xc2b2ae3d27d4eb4f;
    return (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15 >> 32;
}
