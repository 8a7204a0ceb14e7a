/*
 * Decides which of the proposed callers of a frame is the true one. The stack is full of stale
 * return addresses, so one is believed only if several more frames follow from it.
 */
#pragma once

#include "runtime/hotspot/code/code_cache.h"
#include "runtime/hotspot/frames/frames.h"

struct hotspot_caller_choice {
    struct hotspot_search search; /* first, so that one converts to the other */
    const struct hotspot_frames *frames;
    struct hotspot_code_cache *cache;
    struct hotspot_history *history;
    struct hotspot_methods *methods;
    bool
        excuses_replaced; /* a caller is not doubted just because its code may have been replaced */
    bool seeks_carrier;   /* the caller must be where a virtual thread was mounted */

    uint64_t method;            /* the address of the frame's, or 0 */
    struct hotspot_link chosen; /* until one is accepted: the first that was half credible */
    uint64_t missing_slot;      /* it lies beyond our copy of the stack */
};

/* Whether a compiled method can be returned to at this pc. */
bool hotspot_returns_into(struct unwind_walk *walk, const struct hotspot_blob *blob, uint64_t pc);

/* The `propose` function of its search. */
bool hotspot_caller_choice_consider(struct hotspot_search *search, struct hotspot_link link);

/* Moves the walk to the best caller. If none was proposed, it scans for one and marks the guess. */
enum unwind_step hotspot_caller_choice_conclude(struct hotspot_caller_choice *choice);
