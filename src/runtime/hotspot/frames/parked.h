/* Puts a virtual thread's frames that are parked in the heap in their place on its stack. */
#pragma once

#include "runtime/hotspot/frames/walk.h"

/* The index of the frame that stands for them, or -1. */
int hotspot_parked_find(const struct hotspot_walker *walker, const GArray *frames);

/*
 * `chunks` are as vm/chunks.h has read them, and `walk` is a new one at the sample's time. Nothing
 * changes unless they lead to the start of the virtual thread.
 */
void hotspot_parked_splice(const struct hotspot_walker *walker, struct unwind_walk walk,
                           struct cursor chunks, GArray *frames);
