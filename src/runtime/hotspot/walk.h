/* Steps over one frame of code that HotSpot generated. */
#pragma once

#include "runtime/hotspot/code_cache.h"
#include "runtime/hotspot/frames.h"

struct hotspot_walker {
    const struct hotspot_vm *vm;
    const struct hotspot_frames *frames;
    struct hotspot_code_cache *cache;
    struct hotspot_methods *methods;
    struct code *unknown_method, *parked_frames; /* what stands in for frames that cannot be read */
};

/* Makes the stand-ins. The caller sets the rest. */
void hotspot_walker_init(struct hotspot_walker *walker);
void hotspot_walker_clear(struct hotspot_walker *walker);

enum unwind_step hotspot_walker_step(const struct hotspot_walker *walker, struct unwind_walk *walk);
