#include "view/listing/regions.h"

enum {
    HOT_ONE_IN = 500, /* stray samples would otherwise join all regions into one */
    CONTEXT = 3,
    LOOP_REACH = 40,
};

static bool is_in_loop(const struct listing *listing, uint32_t index,
                       const struct listing_line *hot)
{
    return hot->loop_header != LISTING_NONE &&
           listing_line(listing, index)->loop_header == hot->loop_header;
}

static struct listing_region surroundings(const struct listing *listing, uint32_t index)
{
    const struct listing_line *hot = listing_line(listing, index);
    uint32_t first = index, end = index + 1;
    while (first > 0 && index - first < LOOP_REACH && is_in_loop(listing, first - 1, hot))
        first--;
    while (end < listing->lines->len && end - index < LOOP_REACH && is_in_loop(listing, end, hot))
        end++;
    return (struct listing_region){listing, first - MIN(first, CONTEXT),
                                   MIN(end + CONTEXT, listing->lines->len), 0};
}

static void add_region(struct listing_region region, GArray *regions)
{
    for (uint32_t i = region.first; i < region.end; i++)
        region.samples += listing_line(region.listing, i)->samples;
    if (region.samples)
        g_array_append_val(regions, region);
}

void listing_find_regions(const struct listing *listing, GArray *regions)
{
    struct listing_region open = {listing, 0, listing->missing ? listing->lines->len : 0, 0};
    uint64_t hottest = 0;
    for (uint32_t i = 0; i < listing->lines->len; i++)
        hottest = MAX(hottest, listing_line(listing, i)->samples);
    uint64_t threshold = MAX(MIN(listing->samples / HOT_ONE_IN, hottest), 1);

    for (uint32_t i = 0; !listing->missing && i < listing->lines->len; i++) {
        if (listing_line(listing, i)->samples < threshold)
            continue;
        struct listing_region next = surroundings(listing, i);
        if (open.end > 0 && next.first <= open.end) {
            open.end = MAX(open.end, next.end);
        } else {
            add_region(open, regions);
            open = next;
        }
    }
    add_region(open, regions);
}
