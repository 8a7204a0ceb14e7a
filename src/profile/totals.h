/* The amounts that a recorder counts beside its samples. */
#pragma once

#include <stdint.h>

/* What the recorder knows of its own quality. Recordings store these in order: add to the end. */
struct profile_totals {
    uint64_t duration;
    uint64_t cpu_time;     /* of the program, while sampling was on */
    uint64_t kernel_time;  /* the part of that in a kernel that we could not sample */
    uint64_t lost;         /* samples taken and dropped */
    uint64_t throttled;    /* times that the kernel suspended sampling */
    uint64_t captured;     /* whole stacks that took more than the usual copy */
    uint64_t taken;        /* samples of running threads, before weights and focus; 0: not known */
    uint64_t unfocused;    /* samples that the focus left out */
    uint64_t counted_time; /* the part of `cpu_time` in which the events were counting */

    /* The part of `cpu_time` that no sample covers, and that is neither lost nor kernel time. */
    uint64_t unsampled_time;
    /* The threads that each left part of a period in that; 0 if no rate would have seen it. */
    uint64_t unsampled_threads;
    uint64_t too_deep; /* truncated stacks that were deeper than the copy, by weight */
};

/* A rate at which samples would cover most of `unsampled_time`, or 0 if there is none. */
uint32_t profile_sufficient_hz(const struct profile_totals *totals);

/* What counts must be multiplied by, because the counters ran for only part of the time. */
double profile_count_scale(const struct profile_totals *totals);

void profile_totals_add(struct profile_totals *totals, const struct profile_totals *more);
/* None goes below 0. */
void profile_totals_take(struct profile_totals *totals, const struct profile_totals *part);
