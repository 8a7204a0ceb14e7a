/* Which functions a user's pattern means, and keeping only the samples in or under them. */
#pragma once

#include "profile/profile.h"

/*
 * Whether the glob matches the function's name, its label, or its signature (code/signature.h).
 * A file or module may follow, as labels have it: `helper (a.c)`.
 */
bool focus_selects(const struct profile *profile, uint32_t function, const char *pattern);

/* The same without regard to other functions or to modules, so it may match more. */
bool focus_matches(const struct profile_function *function, const char *pattern);

/* A new array: for each row of the function table, whether any row of its function matches. */
bool *focus_select_functions(const struct profile *profile, const char *pattern);

/* A new array: for each source, whether it lies in a function that matches, inlined or not. */
bool *focus_select_sources(const struct profile *profile, const char *pattern);

/*
 * Drops the samples that `info.focus` does not select. The recorder has dropped most of them, but
 * had to keep those in code whose name had not yet arrived.
 */
void focus_settle(struct profile *profile);
