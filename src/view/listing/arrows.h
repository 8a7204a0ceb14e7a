/* Jumps, drawn in the margin of a range of a listing. */
#pragma once

#include "view/listing/listing.h"

struct listing_arrows *listing_arrows_create(const struct listing *listing, uint32_t first,
                                             uint32_t end);
void listing_arrows_destroy(struct listing_arrows *arrows);

/* Each mask has a bit for each lane, from the one nearest the text. */
struct listing_arrow_row {
    uint8_t up, down; /* lanes that run on to the line above, and below */
    uint8_t joined;   /* lanes that start or end here */
    uint8_t incoming; /* the lane of the arrow that points here */
};

struct listing_arrow_row listing_arrows_row(const struct listing_arrows *arrows, uint32_t line);

/* These append the margin, always of one width: beside a line, and beside a row put above it. */
void listing_arrows_beside(const struct listing_arrows *arrows, uint32_t line, GString *text);
void listing_arrows_above(const struct listing_arrows *arrows, uint32_t line, GString *text);

DEFINE_AUTO(listing_arrows, listing_arrows_destroy)
