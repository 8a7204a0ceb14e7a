/* What the course of one run says about the chance in its sum. For view/compare/noise.h. */
#pragma once

#include "view/compare/noise.h"

/* NOISE_SLICES numbers each: the samples of one thing, and all samples. */
struct noise_series {
    const double *own, *all;
};

/*
 * The variance of the sum of `own`, and in `freedom` its degrees of freedom. `twin` is NULL, or the
 * same thing in a run of the other side: phases that both go through are the program's doing.
 */
double noise_series_variance(struct noise_series series, const struct noise_series *twin,
                             bool is_same_work, double *freedom);
