/* Each run of a profile cut into equal parts, and samples summed in each. */
#pragma once

#include "profile/profile.h"
#include "view/compare/noise.h"

struct run {
    uint64_t rows, weight; /* of its samples */
    uint64_t length;       /* from the first of them to the last */
};

/* A profile of one run, or of several that were merged. */
struct runs {
    struct profile *profile;
    GArray *list;    /* of struct run, in the order of their samples */
    double duration; /* of the longest, in seconds */
};

/* Adds a run to the list. The caller merges its profile. */
void runs_note(struct runs *runs, const struct profile *profile);

/* The samples of a stack count towards a row. */
struct contribution {
    uint32_t stack, row;
};

struct contributions {
    GArray *list;
    bool with_callees; /* so do those of all that the stack calls */
};

/* Adds the samples to the sums of their rows. */
void contributions_sum(const struct contributions *contributions, const struct profile *profile,
                       uint64_t *sums);

/* A series is an array of NOISE_SLICES numbers for each run. */
static inline size_t time_slices_count(const struct runs *runs)
{
    return (size_t)runs->list->len * NOISE_SLICES;
}

/*
 * Fills in the series of each row that has one, and skips those that are NULL. Returns a new series
 * of all samples. Slices have equal numbers of samples, so that a machine that is busy for a while
 * does not shift them.
 */
double *time_slices_fill(const struct runs *runs, const struct contributions *contributions,
                         double *const *series);

/* A new series of all samples, in slices of equal time instead. */
double *time_slices_by_clock(const struct runs *runs);
