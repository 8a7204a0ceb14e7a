/*
 * Which blob is in each block of the code cache, and since when. A blob is otherwise first read
 * after its first sample, which proves nothing if the VM has freed code in between.
 */
#pragma once

#include "runtime/hotspot/code/header.h"
#include "runtime/hotspot/code/heaps.h"

/* All zeros is an empty one. */
struct hotspot_inventory {
    GArray *blocks[HOTSPOT_MAX_HEAPS];
    uint64_t versions[HOTSPOT_MAX_HEAPS]; /* of the heaps, when they were listed */
    uint64_t next_update;
};

void hotspot_inventory_clear(struct hotspot_inventory *inventory);

/* Lists the heaps that have changed, if it is time to. Only new blocks are read. */
void hotspot_inventory_update(struct hotspot_inventory *inventory, const struct hotspot_vm *vm,
                              struct hotspot_heaps *heaps);

/* When this very blob was listed, or UINT64_MAX. */
uint64_t hotspot_inventory_first_seen(const struct hotspot_inventory *inventory,
                                      const struct hotspot_heaps *heaps,
                                      const struct hotspot_header *header);
