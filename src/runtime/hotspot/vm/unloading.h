/* Which classes can unload. */
#pragma once

#include "runtime/hotspot/vm/objects.h"

enum {
    HOTSPOT_BUILT_IN_LOADERS = 3
};

/* Set `objects`, and zero the rest. */
struct hotspot_unloading {
    const struct hotspot_objects *objects;
    uint64_t built_in_loaders[HOTSPOT_BUILT_IN_LOADERS];
};

/* False if the class is known to last as long as the VM. */
bool hotspot_unloading_may_take(struct hotspot_unloading *unloading, uint64_t class);
