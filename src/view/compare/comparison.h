/*
 * Two profiles, function by function. A change counts only if all of these hold:
 *   - noise (view/compare/noise.h) does not explain it, even allowing for how many functions are
 * being tried;
 *   - it is above the tolerance for what varies between runs;
 *   - the rest of the program did not move along with it, as it does on a busier machine.
 */
#pragma once

#include "view/compare/common_shift.h"

enum comparison_unit {
    COMPARISON_SECONDS,
    COMPARISON_SAMPLES, /* neither profile has a rate */
    COMPARISON_SHARES,
    COMPARISON_BYTES,
    COMPARISON_OBJECTS,
};

enum comparison_verdict {
    COMPARISON_NOISE,
    COMPARISON_SLOWER,
    COMPARISON_FASTER,
};

enum {
    BEFORE,
    AFTER
};

struct comparison_options {
    bool by_shares;   /* for runs that did different amounts of work */
    bool by_total;    /* judge a function with what it calls */
    double tolerance; /* a fraction */
    size_t limit;     /* how many rows to show; 0 is all */
};

struct comparison_row {
    const char *name;
    uint64_t samples[2];
    double amount[2];
    double noise; /* the least difference of amounts that counts */
    enum comparison_verdict verdict;
};

struct comparison {
    struct comparison_options options;
    const struct runs *sides; /* two */
    enum comparison_unit unit;
    double per_sample[2];        /* the amount that one sample adds to a mean of runs */
    struct comparison_row whole; /* the program */
    GArray *rows;                /* those that changed first, then by the size of the difference */
    size_t changed, shown;       /* counts of rows; beyond both they are in no order */
    struct common_shift shift;
    bool is_fixed_length; /* the runs end by the clock, and not when their work is done */
    bool is_same_work;    /* see struct noise_terms */
};

/*
 * Every run must have samples, and the profiles the labels of identity_settle_pair(). They must
 * outlive the comparison.
 */
struct comparison *comparison_create(const struct runs sides[2],
                                     const struct comparison_options *options);
void comparison_destroy(struct comparison *comparison);

/* The worst row that is slower by more than the fraction, and weighs 1% of the program. Or NULL. */
const struct comparison_row *comparison_regression(const struct comparison *comparison,
                                                   double threshold);

static inline double comparison_difference(const struct comparison_row *row)
{
    return row->amount[AFTER] - row->amount[BEFORE];
}

static inline struct comparison_row *comparison_row(const struct comparison *comparison,
                                                    size_t index)
{
    return &g_array_index(comparison->rows, struct comparison_row, index);
}

DEFINE_AUTO(comparison, comparison_destroy)
