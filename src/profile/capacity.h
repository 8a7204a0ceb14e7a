/* How much one profile may hold, so that no sum over it wraps or loses digits. */
#pragma once

#include "profile/profile.h"

/* The largest number that JavaScript, and so the page and most readers of JSON, hold exactly. */
#define CAPACITY_SAMPLES ((UINT64_C(1) << 53) - 1)

/* The error says which sum is too large. */
bool capacity_check(const struct profile *profile, GError **error);

static inline uint64_t capacity_add(uint64_t sum, uint64_t more)
{
    return sum + MIN(more, UINT64_MAX - sum);
}
