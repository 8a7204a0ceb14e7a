/*
 * Chooses how much stack each sample copies, which is most of what a sample costs the program. A
 * perf event's size is fixed, so there is one event for each size, or level, and one of them is on.
 * It starts at the largest, steps down when stacks have stayed small, and goes back up at the first
 * truncated one.
 */
#pragma once

#include <stdbool.h>

#include "sampler/stack_usage.h"

enum {
    STACK_COPY_MAX_LEVELS = 5
};

struct stack_copy_policy {
    uint32_t sizes[STACK_COPY_MAX_LEVELS]; /* descending */
    unsigned count, level;
    uint32_t peak;
    uint64_t samples, patience; /* seen since the last decision, and wanted for the next */
    uint32_t hz;
};

void stack_copy_policy_init(struct stack_copy_policy *policy, uint32_t largest, unsigned max_levels,
                            uint32_t hz);

/* The lowest level that copies at least so much, or else the top one. */
unsigned stack_copy_policy_level_for(const struct stack_copy_policy *policy, uint64_t size);

/* Goes back to the largest size. */
void stack_copy_policy_reset(struct stack_copy_policy *policy);

/* Takes in the walks since the last call. It may change `level`. */
void stack_copy_policy_update(struct stack_copy_policy *policy, struct stack_usage usage,
                              bool is_losing);
