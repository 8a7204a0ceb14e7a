/* The listings of the coverage page, packed in blocks that it opens when they are wanted. */
#pragma once

#include "view/coverage/listing.h"

/* It gives the printer a stream of its own. */
struct page_listings *page_listings_create(struct listing_printer printer);
void page_listings_destroy(struct page_listings *listings);

/* Returns the function's number, from 1. What it points to must last until they are written. */
uint32_t page_listings_add(struct page_listings *listings, const struct coverage_listing *subject);

bool page_listings_write(const struct page_listings *listings, FILE *stream, GError **error);

DEFINE_AUTO(page_listings, page_listings_destroy)
