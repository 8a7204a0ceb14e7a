/* One function from two profiles, instruction by instruction. */
#pragma once

#include <jansson.h>

#include "view/comparison.h"
#include "view/ink.h"
#include "view/listing.h"

/* An instruction of both versions, or of one. */
struct listing_pair {
    uint32_t line[2]; /* LISTING_NONE on the side that lacks it */
};

struct listing_diff {
    const struct comparison *comparison;
    struct listing_index *indexes[2];
    struct listing *listings[2];
    GArray *pairs;
};

/* Takes the hottest version that matches from each profile. */
struct listing_diff *listing_diff_create(const struct comparison *comparison,
                                         const struct profile *const profiles[2],
                                         const char *pattern, GError **error);
void listing_diff_destroy(struct listing_diff *diff);

void listing_diff_print(const struct ink *ink, const struct listing_diff *diff);
json_t *listing_diff_json(const struct listing_diff *diff);

DEFINE_AUTO(listing_diff, listing_diff_destroy)
