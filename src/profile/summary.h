/* How good a profile is, in numbers. */
#pragma once

#include "profile/profile.h"
#include "profile/quality.h"

struct profile_summary {
    uint64_t samples;
    struct quality_counts stacks;
    uint64_t by_state[THREAD_STATE_COUNT];
    uint64_t counts[PROFILE_MAX_EVENTS];
    uint32_t threads; /* with samples */
    uint32_t processes;
    uint32_t generated_functions;
    struct profile_marker_sum {
        uint64_t count;
        double seconds;
        double longest; /* of those that came together, it takes the mean */
    } markers[MARKER_KIND_COUNT];
    double achieved_hz; /* samples for each second of CPU time that we could sample; 0: not known */
};

struct profile_summary profile_summarize(const struct profile *profile);
