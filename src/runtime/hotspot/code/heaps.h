/* The code cache's heaps: which block holds an address, and whether anything has changed. */
#pragma once

#include "runtime/hotspot/vm/vm.h"

enum {
    HOTSPOT_MAX_HEAPS = 8
};

struct hotspot_heap {
    uint64_t address; /* of its CodeHeap */
    struct extent reserved;
    uint64_t segment_map;
    uint8_t segment_shift;
    uint8_t seen[HOTSPOT_MAX_STRUCT]; /* its CodeHeap at the last poll */
    uint64_t version;                 /* rises when a poll finds that changed */
};

struct hotspot_heaps {
    struct hotspot_heap each[HOTSPOT_MAX_HEAPS];
    size_t count;
};

bool hotspot_heaps_init(struct hotspot_heaps *heaps, const struct hotspot_vm *vm);

/* Returns the sum of their versions. A block that was freed and taken again may leave no trace. */
uint64_t hotspot_heaps_poll(struct hotspot_heaps *heaps, const struct hotspot_vm *vm);

static inline const struct hotspot_heap *hotspot_heap_at(const struct hotspot_heaps *heaps,
                                                         uint64_t address)
{
    for (size_t i = 0; i < heaps->count; i++)
        if (address >= heaps->each[i].reserved.start && address < heaps->each[i].reserved.end)
            return &heaps->each[i];
    return NULL;
}

/* The start of the block around an address, or 0. The block may be free. */
uint64_t hotspot_heap_block(const struct hotspot_heap *heap, const struct hotspot_vm *vm,
                            uint64_t address);

/* The start of each block, free or not, as an array of uint64_t. */
GArray *hotspot_heap_list(const struct hotspot_heap *heap, const struct hotspot_vm *vm);
