/*
 * Which function a bytecode array belongs to. The array does not say. The closure in its frame
 * does, but young objects move all the time, so where that fails we search the scripts.
 */
#pragma once

#include "base/containers/id_table.h"
#include "base/time_share.h"
#include "runtime/node/heap/heap.h"

/* All zeros is a new one. */
struct v8_owners {
    struct id_table indexes; /* by a word that may be a function's bytecode; into `functions` */
    GArray *functions;
    struct time_share searches;
};

void v8_owners_clear(struct v8_owners *owners);

/* The function, or 0. It searches only if that has taken little of our time. */
uint64_t v8_owners_find(struct v8_owners *owners, struct v8_heap *heap, uint64_t bytecode);

/* Searches all the scripts now, for the questions to come. */
void v8_owners_search_all(struct v8_owners *owners, struct v8_heap *heap);
