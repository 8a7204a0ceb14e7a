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
    uint64_t last_update, next_update;
    bool is_unsettled; /* some method was still being installed */
};

/* Told of each compiled method once it is installed. It was not yet at `since`, unless that is 0.
 */
struct hotspot_inventory_listener {
    void (*installed)(void *context, const struct hotspot_header *header, uint64_t since);
    void *context;
};

void hotspot_inventory_clear(struct hotspot_inventory *inventory);

/* Lists the heaps that have changed, if it is time to. Only blocks that may have a new holder are
 * read. */
void hotspot_inventory_update(struct hotspot_inventory *inventory, const struct hotspot_vm *vm,
                              struct hotspot_heaps *heaps,
                              struct hotspot_inventory_listener listener);

/* The VM has freed the block, which may now get another holder of the same size. */
void hotspot_inventory_free(struct hotspot_inventory *inventory, const struct hotspot_heaps *heaps,
                            uint64_t start);

/* When this very blob was listed, or UINT64_MAX. */
uint64_t hotspot_inventory_first_seen(const struct hotspot_inventory *inventory,
                                      const struct hotspot_heaps *heaps,
                                      const struct hotspot_header *header);
