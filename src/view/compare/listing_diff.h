/* One function from two profiles, instruction by instruction. */
#pragma once

#include <jansson.h>

#include "view/compare/comparison.h"
#include "view/ink.h"
#include "view/listing/edited_listing.h"

/* An instruction of both versions, or of one. The other side is then NULL. */
struct listing_pair {
    const struct listing_line *lines[2];
};

struct listing_diff {
    const struct comparison *comparison;
    struct listing_index *indexes[2];
    struct edited_listing *listings[2];
    GArray *pairs;
    /* One for each pair, then one for the function's samples in other versions and inlined. */
    struct comparison_row *rows;
    struct comparison_row whole;
};

/* Takes the hottest function that matches, and from each profile its hottest version. */
struct listing_diff *listing_diff_create(const struct comparison *comparison, const char *pattern,
                                         GError **error);
void listing_diff_destroy(struct listing_diff *diff);

void listing_diff_print(const struct ink *ink, const struct listing_diff *diff);
json_t *listing_diff_json(const struct listing_diff *diff);

DEFINE_AUTO(listing_diff, listing_diff_destroy)
