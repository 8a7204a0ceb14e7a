/* Each run of a profile cut into equal parts, and samples summed in each. */
#pragma once

#include "profile/profile.h"
#include "view/compare/noise.h"

/* A profile of one run, or of several that were merged. */
struct runs {
    struct profile *profile;
    GArray *ends;    /* of size_t: for each run, how many samples lie in it and those before */
    double duration; /* of the longest, in seconds */
};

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

/*
 * Slices have equal numbers of samples, so that a machine that is busy for a while does not shift
 * them. Each series is an array of NOISE_SLICES numbers for each run.
 */
struct time_slices {
    const struct runs *runs;
    size_t count;
    size_t *ends;  /* as in struct runs */
    double *sizes; /* the series of all samples */
};

struct time_slices time_slices_create(const struct runs *runs);
void time_slices_clear(struct time_slices *slices);

/* Fills in the series of each row that has one, and skips those that are NULL. */
void time_slices_fill(const struct time_slices *slices, const struct contributions *contributions,
                      double *const *series);

/* A new series of all samples, in slices of equal time instead. */
double *time_slices_by_clock(const struct runs *runs);
