/*
 * How the share of the typical function has moved. When a compiler or a collector takes half of one
 * run, all other functions lose share alike, and none of them has changed.
 */
#pragma once

#include "view/compare/time_slices.h"

struct common_shift {
    double low, high; /* bounds on the factor from before to after; both 1 if there is none */
};

struct common_shift common_shift_find(const struct runs sides[2]);
