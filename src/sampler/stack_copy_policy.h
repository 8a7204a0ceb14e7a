/*
 * Chooses how much stack to copy. The copy is most of what a sample costs the program, and a perf
 * event's size is fixed, so there is one event for each level and one of them is on. We start at
 * the top, step down when stacks have stayed small, and go back up at the first cut.
 *
 * The levels above an ample copy cost so much, and fill the ring so fast, that a rare deep stack is
 * not worth them. Samples that they would be wasted on earn credit, and deep ones spend it.
 */
#pragma once

#include <stdbool.h>

#include "sampler/stack_usage.h"

enum {
    STACK_COPY_MAX_LEVELS = 6
};

struct stack_copy_policy {
    uint32_t sizes[STACK_COPY_MAX_LEVELS]; /* descending */
    unsigned count, level;
    uint32_t peak;
    uint64_t samples, patience; /* seen since the last decision, and wanted for the next */
    uint32_t hz;
    int64_t credit;  /* in samples */
    bool is_thrifty; /* it keeps off those levels */
};

void stack_copy_policy_init(struct stack_copy_policy *policy, uint32_t largest, unsigned max_levels,
                            uint32_t hz);

/* The lowest level that copies at least so much, or else the top one. */
unsigned stack_copy_policy_level_for(const struct stack_copy_policy *policy, uint64_t size);

/* Takes in the walks since the last call. It may change `level`. */
void stack_copy_policy_update(struct stack_copy_policy *policy, struct stack_usage usage,
                              bool is_losing);
