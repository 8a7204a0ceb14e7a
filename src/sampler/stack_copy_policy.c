#include "sampler/stack_copy_policy.h"

#include <glib.h>

/*
 * Going back up takes a few milliseconds, in which deep stacks are cut. Patience is measured in
 * seconds' worth of samples, so that those stay a small share.
 */
#define FIRST_PATIENCE 0.25
#define PATIENCE_AFTER_CUT 2.0
#define LONGEST_PATIENCE 64.0

enum {
    SMALLEST_COPY = 2048,
    MODEST_COPY = 16384,
    HEADROOM = 512,
    HEADROOM_PARTS = 32, /* of the largest copy; with roomy rings, enough for a call into libc */
    FEW_SAMPLES = 32,
};

void stack_copy_policy_init(struct stack_copy_policy *policy, uint32_t largest, unsigned max_levels,
                            uint32_t hz)
{
    *policy = (struct stack_copy_policy){.hz = hz, .patience = MAX(FIRST_PATIENCE * hz, 200)};
    unsigned stride = max_levels <= 2                      ? 3
                      : max_levels < STACK_COPY_MAX_LEVELS ? 2
                                                           : 1; /* in doublings */
    for (uint32_t size = largest; policy->count < MIN(max_levels, STACK_COPY_MAX_LEVELS);) {
        policy->sizes[policy->count++] = size;
        size = (UINT64_C(1) << g_bit_storage(size - 1)) >> stride;
        if (size < SMALLEST_COPY)
            break;
    }
}

unsigned stack_copy_policy_level_for(const struct stack_copy_policy *policy, uint64_t size)
{
    unsigned level = 0;
    while (level + 1 < policy->count && policy->sizes[level + 1] >= size)
        level++;
    return level;
}

void stack_copy_policy_reset(struct stack_copy_policy *policy)
{
    policy->level = 0;
    policy->samples = 0;
}

void stack_copy_policy_update(struct stack_copy_policy *policy, struct stack_usage usage,
                              bool is_losing)
{
    policy->samples += usage.walks;
    policy->peak = MAX(policy->peak, usage.peak);
    uint64_t peak = policy->peak;
    uint64_t headroom = MAX(peak / 2 + HEADROOM, policy->sizes[0] / HEADROOM_PARTS);
    unsigned roomy = stack_copy_policy_level_for(policy, peak + headroom);
    if (usage.peak > policy->sizes[policy->level] && policy->level > 0)
        policy->patience = CLAMP(4.0 * policy->patience, PATIENCE_AFTER_CUT * policy->hz,
                                 LONGEST_PATIENCE * policy->hz);
    if (roomy < policy->level || policy->samples >= policy->patience) {
        policy->level = roomy;
        policy->samples = 0;
        policy->peak = usage.peak;
    } else if (is_losing && policy->samples >= FEW_SAMPLES &&
               policy->level < stack_copy_policy_level_for(policy, 2 * peak)) {
        /* Smaller copies make the ring last longer, and a rare cut beats a sure loss. */
        policy->level =
            MAX(policy->level + 1, stack_copy_policy_level_for(policy, MAX(2 * peak, MODEST_COPY)));
    }
}
