/* Finds each function of one run in another, which may be of another build in another folder. */
#pragma once

#include "profile/identity/facts.h"

/* Both are lists of distinct functions. One of `after` comes to stand for its like in `before`. */
void function_pairing_join(const GPtrArray *before, const GPtrArray *after,
                           const struct fact_texts *texts);
