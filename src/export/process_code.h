/* The generated code of one process, for the formats that tell perf of it. */
#pragma once

#include "profile/profile.h"

/*
 * An array of struct profile_code *, oldest first, and never empty. With `pid` 0 the profile must
 * have such code of only one process.
 */
GPtrArray *process_code_select(const struct profile *profile, uint32_t pid, GError **error);
