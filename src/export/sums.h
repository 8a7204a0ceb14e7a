/* Samples as the numbers that other tools add up. */
#pragma once

#include "profile/profile.h"

enum {
    MAX_MEASURES = 3 + PROFILE_MAX_EVENTS
};

struct measure {
    const char *name;
    const char *unit; /* "count" or "nanoseconds" */
};

/*
 * The number of samples; then CPU time, wall time and each event, if the profile has them. One that
 * is weighed by an event has only that.
 */
struct measures {
    struct measure items[MAX_MEASURES];
    size_t count;
    size_t pacing;   /* the one that samples were taken by */
    uint64_t period; /* how much of it lies between two samples; 0 if not known */
};

struct measures measures_of(const struct profile *profile);

/* The nanoseconds that a sample stands for; 0 unless a clock paced them. */
uint64_t sample_duration(const struct profile *profile);

struct sum {
    struct profile_sample first;
    uint64_t values[]; /* one for each measure */
};

/* An array of struct sum: one for each stack, or with `by_thread` each stack, thread and state. */
GPtrArray *sums_create(const struct profile *profile, bool by_thread);

/* For each thread id, NULL or an array of its struct profile_sample *, in the order of time. */
GPtrArray *samples_by_thread(const struct profile *profile);
