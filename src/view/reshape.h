/* Filters that choose samples by their frames, or change the frames. */
#pragma once

#include "view/filter.h"

/* Applies `focus`, `exclude`, `is_own` and `has_no_inlining`, in that order. */
bool reshape_apply(const struct filter *filter, struct profile *profile, GError **error);
