/* Selecting samples and functions. */
#pragma once

#include "profile/profile.h"

/* Zeroed fields select everything. */
struct filter {
    const char *thread; /* a thread id, a process id, or a glob on the thread's name */
    const char *tier;   /* of the code that the sample was taken in: its tier or its kind */
    uint64_t from, to;
    unsigned states;   /* a bit for each enum thread_state */
    const char *event; /* whose counts become the weights; or a stream, whose samples are taken */

    /* For view/reshape.h. The lists have patterns, of which a sample's stack holds one or none. */
    const char *const *focus, *const *exclude;
    bool is_own, has_no_inlining;
};

/* Drops the other samples. Selecting none is an error that says what there is. */
bool filter_apply(const struct filter *filter, struct profile *profile, GError **error);

/* The nanoseconds that a weight of 1 stands for, if the weights are wall time; else 0. */
double filter_wall_period(const struct profile *profile);

/* Drops the totals that are known only for the whole run. */
void filter_forget_totals(struct profile *profile);

/* Whether the word is the code's tier or its kind, in either case. */
bool filter_tier_matches(const struct profile_code *code, const char *tier);

/* Sets the error for a pattern that matched nothing, with near names. Returns false. */
bool filter_no_function(const struct profile *profile, const char *pattern, GError **error);
