/*
 * Which rows of the function table are one function, and what each function is called.
 *
 * A function has a row for each way in which it was met: inlined, cloned, as a .cold part, edited,
 * with or without debug information. Different functions may share a name: overloads, static
 * functions, closures. After identity_settle(), two rows have the same label if and only if they
 * are the same function, so every view and export groups by label.
 */
#pragma once

#include "profile/profile.h"

/* Call it once the profile has all its rows. It may be called again after more are added. */
void identity_settle(struct profile *profile);

/* Likewise for two runs, perhaps of two builds: a function gets the same label in both. */
void identity_settle_pair(struct profile *before, struct profile *after);
