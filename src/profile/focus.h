/* Which functions a user's pattern means, and keeping only the samples in or under them. */
#pragma once

#include "profile/profile.h"

/* A name also matches itself, whatever signs it holds. */
bool focus_glob_matches(const char *pattern, const char *name);

/* Whether the glob matches the function's name or label. */
bool focus_matches(const struct profile_function *function, const char *pattern);

/* A new array: for each source, whether it lies in a function that matches, inlined or not. */
bool *focus_select_sources(const struct profile *profile, const char *pattern);

/*
 * Drops the samples that `info.focus` does not select. The recorder has dropped most of them, but
 * had to keep those in code whose name had not yet arrived.
 */
void focus_settle(struct profile *profile);
