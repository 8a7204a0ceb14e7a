/*
 * Chooses how much stack to copy. The copy is most of what a sample costs the program, and a perf
 * event's size is fixed, so there is one event for each rung and one of them is on. We start at the
 * top, step down when stacks have stayed small, and go back up at the first cut.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    LADDER_MAX_RUNGS = 6
};

struct ladder {
    uint32_t sizes[LADDER_MAX_RUNGS]; /* descending */
    unsigned count, rung;
    uint32_t peak;
    uint64_t samples, patience; /* seen since the last decision, and wanted for the next */
    uint32_t hz;
};

void ladder_init(struct ladder *ladder, uint32_t largest, unsigned max_rungs, uint32_t hz);

/* The lowest rung that copies at least so much, or else the top one. */
unsigned ladder_rung_for(const struct ladder *ladder, uint64_t size);

/* Takes in more samples, and the most stack that a walk has needed lately. It may change `rung`. */
void ladder_update(struct ladder *ladder, size_t samples, uint32_t needed, bool is_losing);
