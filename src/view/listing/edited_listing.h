/* A version of a function together with the detours that `patch` gave it. */
#pragma once

#include "view/listing/listing.h"

struct edited_listing {
    struct listing *body;
    struct listing *detours; /* or NULL */
    GPtrArray *lines;        /* of both: each detour follows the jump that leads to it */
};

/* For each code, the one that it is part of: for detours their body, and else itself. */
uint32_t *edited_listing_find_bodies(const struct profile *profile);

/* `detours` may be 0. */
struct edited_listing *edited_listing_create(struct listing_index *index, uint32_t body,
                                             uint32_t detours);
void edited_listing_destroy(struct edited_listing *listing);

/* The line that a sampled location counts towards, or NULL if it is in other code. */
const struct listing_line *edited_listing_line_of(const struct edited_listing *listing,
                                                  const struct profile_location *location);
