/* Samples as the numbers that other tools add up. */
#pragma once

#include "profile/profile.h"

enum {
    MAX_MEASURES = 3 + PROFILE_MAX_EVENTS + PROFILE_MAX_STREAMS
};

struct measure {
    const char *name;
    const char *unit; /* "count", "nanoseconds" or "bytes" */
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

/* Adds the sample to `values`, which has a number for each measure. */
void measures_add(const struct profile *profile, const struct profile_sample *sample,
                  uint64_t *values);

struct thread_sample {
    uint64_t time, weight;
    uint32_t stack;
    enum thread_state state;
};

/* For each thread id, NULL or a GArray of its samples, in the order of time. */
GPtrArray *samples_by_thread(const struct profile *profile);
