/*
 * How far apart two measurements of one thing may lie by chance. Three estimates go in:
 *   - counting: samples as independent draws, which is the least that there can be;
 *   - time: how the thing's share wanders within each run, as with bursts of compiling;
 *   - runs: how it differs between the runs on one side.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    NOISE_SLICES = 64
};

struct noise_side {
    size_t runs;
    /* The thing's samples, and all, in NOISE_SLICES for each run. Without `own`, only counting. */
    const double *own, *all;
    bool has_times;  /* else only the sum of each run's slices means anything */
    double counting; /* the variance of the sum of `own`, if samples are independent */
    double unit;     /* what one sample adds to the measurement */
};

struct noise_terms {
    double false_alarms; /* how often the bound may be passed by chance */
    bool is_share;       /* runs are measured by `own` over `all`, and not by `own` */
    bool is_same_work;   /* the runs are of one job, which may go through phases */
};

/* In the unit of the measurements. */
double noise_bound(const struct noise_side sides[2], struct noise_terms terms);

/* How far an estimate with that variance may be off by chance, by Student's distribution. */
double noise_student_bound(double variance, double freedom, double false_alarms);
