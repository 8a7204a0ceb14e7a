/* How good a profile is, in numbers. */
#pragma once

#include "profile/profile.h"

struct profile_summary {
    uint64_t samples;
    uint64_t complete;  /* samples whose stack reaches its thread's root */
    uint64_t guessed;   /* ... crosses a frame by a guess */
    uint64_t unknown;   /* ... holds code that nothing describes */
    uint64_t ambiguous; /* ... holds code that may have had another name */
    uint64_t by_state[THREAD_STATE_COUNT];
    uint64_t counts[PROFILE_MAX_EVENTS];
    uint32_t threads; /* with samples */
    uint32_t processes;
    uint32_t generated_functions;
    double achieved_hz; /* samples for each second of CPU time that we could sample; 0: not known */
};

struct profile_summary profile_summarize(const struct profile *profile);
