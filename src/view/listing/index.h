/* What all the listings of one profile share: samples by code, and code by address. */
#pragma once

#include "profile/profile.h"

struct listing_hit {
    uint32_t location;
    uint64_t samples;        /* taken there */
    uint64_t call_samples;   /* taken in what it called; recursion counts once */
    uint64_t kernel_samples; /* taken in the kernel, which was entered there */
};

/* The profile must outlive the index. */
struct listing_index *listing_index_create(const struct profile *profile);
void listing_index_destroy(struct listing_index *index);

/* Takes in the code that the profile has gained since, which has no samples. */
void listing_index_update(struct listing_index *index);

const struct profile *listing_index_profile(const struct listing_index *index);

/* The samples taken in the code itself, and in the whole profile. */
uint64_t listing_index_samples(const struct listing_index *index, uint32_t code);
uint64_t listing_index_total(const struct listing_index *index);

/* The code's locations that lie on some sample's stack, by ascending offset. */
const struct listing_hit *listing_index_hits(const struct listing_index *index, uint32_t code,
                                             size_t *count);

/* The events counted at a location, and in the kernel entered there; NULL without events. */
const uint64_t *listing_index_counts(const struct listing_index *index, uint32_t location);

/* The code that held `address`, as the code `from` saw it; or 0. */
uint32_t listing_index_code_at(struct listing_index *index, uint32_t from, uint64_t address);

struct listing_version {
    uint32_t number; /* from 1, in the order of loading */
    uint32_t count;
};

/* The place of a code among those of its function in its process. */
struct listing_version listing_index_version(const struct listing_index *index, uint32_t code);

/* The marker that says when and why the runtime stopped using a code, or NULL. */
const struct profile_marker *listing_index_invalidation(const struct listing_index *index,
                                                        uint32_t code);

/* Its reason, in words. */
const char *listing_invalidation_reason(const struct profile_marker *marker);

DEFINE_AUTO(listing_index, listing_index_destroy)
