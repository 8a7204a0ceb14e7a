/*
 * When classes unload, and which ones can. Their methods and code give their addresses to others,
 * and we read the VM some time after each sample, so that decides what a reading proves.
 */
#pragma once

#include "runtime/hotspot/objects.h"

/* The time in which an address is known to have belonged to one method, or to one blob. */
struct hotspot_tenure {
    uint64_t from;
    uint64_t until; /* 0 as long as it is there */
};

static inline bool hotspot_tenure_covers(struct hotspot_tenure tenure, uint64_t time)
{
    return time >= tenure.from && (!tenure.until || time <= tenure.until);
}

enum {
    HOTSPOT_BUILT_IN_LOADERS = 3
};

/* Set `objects`, and zero the rest. */
struct hotspot_unloading {
    const struct hotspot_objects *objects;
    uint64_t last_seen; /* no class was unloaded from this time until the last look */

    uint64_t counter; /* the address of a count that rises before classes are freed, or 0 */
    uint32_t count;
    uint64_t next_search;
    uint64_t built_in_loaders[HOTSPOT_BUILT_IN_LOADERS];
};

/* Looks at the VM. Returns whether it may be freeing classes, or has ended. */
bool hotspot_unloading_look(struct hotspot_unloading *unloading);

/* False if the class is known to last as long as the VM. */
bool hotspot_unloading_may_take(struct hotspot_unloading *unloading, uint64_t class);
