/*
 * Chooses how much stack to copy. The copy is most of what a sample costs the program, and a perf
 * event's size is fixed, so there is one event for each rung and one of them is on. We start at the
 * top, step down when stacks have stayed small, and go back up at the first cut.
 *
 * The rungs above an ample copy cost so much, and fill the ring so fast, that a rare deep stack is
 * not worth them. Samples that they would be wasted on earn credit, and deep ones spend it.
 */
#pragma once

#include <stdbool.h>

#include "sampler/needs.h"

enum {
    LADDER_MAX_RUNGS = 6
};

struct ladder {
    uint32_t sizes[LADDER_MAX_RUNGS]; /* descending */
    unsigned count, rung;
    uint32_t peak;
    uint64_t samples, patience; /* seen since the last decision, and wanted for the next */
    uint32_t hz;
    int64_t credit;  /* in samples */
    bool is_thrifty; /* it keeps off those rungs */
};

void ladder_init(struct ladder *ladder, uint32_t largest, unsigned max_rungs, uint32_t hz);

/* The lowest rung that copies at least so much, or else the top one. */
unsigned ladder_rung_for(const struct ladder *ladder, uint64_t size);

/* Takes in the walks since the last call. It may change `rung`. */
void ladder_update(struct ladder *ladder, struct needs needs, bool is_losing);
