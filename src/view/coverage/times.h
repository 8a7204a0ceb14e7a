/* The time that a recording spent in the blocks of counted code. */
#pragma once

#include "coverage/coverage.h"
#include "view/listing/index.h"

/*
 * Seconds for each block of the function, and then one for all of it. NULL if the recording has no
 * sample of time in the same code.
 */
double *coverage_times(const struct coverage *coverage, const struct coverage_function *function,
                       const struct listing_index *recording);
