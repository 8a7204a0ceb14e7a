/* Steps over one frame of code that HotSpot generated. */
#pragma once

#include "runtime/hotspot/code/code_cache.h"
#include "runtime/hotspot/compiler/obstacles.h"
#include "runtime/hotspot/frames/frames.h"

/* A number of stacks. They are told apart by their times. */
struct hotspot_stack_count {
    uint64_t count, last_time;
};

struct hotspot_walker {
    const struct hotspot_vm *vm;
    const struct hotspot_frames *frames;
    struct hotspot_history *history;
    struct hotspot_code_cache *cache;
    struct hotspot_methods *methods;
    struct hotspot_obstacles *obstacles;
    struct code *unknown_method, *parked_frames; /* what stands in for frames that cannot be read */
    uint64_t continuation_return; /* into the frame that enters a virtual thread; 0 if not known */
    struct hotspot_stack_count stacks, unknown_while_running, unknown_after_end;
    struct hotspot_stack_count
        without_scopes; /* the code has a name, but was gone when first read */
};

/* Makes the stand-ins. The caller sets the rest. */
void hotspot_walker_init(struct hotspot_walker *walker);
void hotspot_walker_clear(struct hotspot_walker *walker);

enum unwind_step hotspot_walker_step(struct hotspot_walker *walker, struct unwind_walk *walk);

/* Only names the current frame. Returns its blob, or NULL if that is not proved. */
const struct hotspot_blob *hotspot_walker_name(const struct hotspot_walker *walker,
                                               struct unwind_walk *walk);
