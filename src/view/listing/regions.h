/* The hot parts of a listing. */
#pragma once

#include "view/listing/listing.h"

struct listing_region {
    const struct listing *listing;
    uint32_t first, end; /* lines */
    uint64_t samples;
};

/*
 * Appends the regions, which do not overlap: runs of hot lines with the loop that they lie in and
 * a little context. A listing without instructions is one region.
 */
void listing_find_regions(const struct listing *listing, GArray *regions);
