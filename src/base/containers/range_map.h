/*
 * Disjoint address ranges, each with a value. A new range takes its addresses from the ranges that
 * held them, as mmap does. Lookups are two binary searches over flat arrays.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/auto.h"

struct range {
    uint64_t start;
    uint64_t end; /* one past the last address */
    void *value;
};

/* Each piece of a range holds one reference to its value. Either function may be NULL. */
struct range_map *range_map_create(void *(*retain)(void *value), void (*release)(void *value));
struct range_map *range_map_copy(const struct range_map *map);
void range_map_destroy(struct range_map *map);

/* Takes a reference of its own. An empty range is ignored. */
void range_map_insert(struct range_map *map, uint64_t start, uint64_t end, void *value);
void range_map_remove(struct range_map *map, uint64_t start, uint64_t end);

/* These return NULL or a range that is valid until the map changes. */
const struct range *range_map_find(const struct range_map *map, uint64_t address);
/* The range that holds `address`, or else the first one above it. */
const struct range *range_map_next(const struct range_map *map, uint64_t address);

DEFINE_AUTO(range_map, range_map_destroy)
