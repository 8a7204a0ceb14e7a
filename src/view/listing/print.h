/* Listings as text for a terminal. */
#pragma once

#include <stdio.h>

#include "view/listing/listing.h"
#include "view/source_text.h"

struct listing_printer {
    FILE *stream;
    struct source_finder *sources;
    bool colour;
    bool show_bytes;
    bool without_text; /* of source lines */

    /* If set, it gives the text that stands in the place of a line's samples, and adds remarks. */
    const char *(*margin)(void *context, const struct listing_line *line, GString *remarks);
    void *context;
};

/* `text` in bold, on a line of its own. */
void listing_print_title(const struct listing_printer *printer, const char *format, ...)
    G_GNUC_PRINTF(2, 3);

/* One line that tells this version from the others: tier, times, size, address and owner. */
void listing_print_identity(const struct listing_printer *printer, const struct listing *listing);

/*
 * What the reader should know about the lines from `first` to `end`: bytes or source that are
 * missing, and source that has changed.
 */
void listing_print_caveats(const struct listing_printer *printer, const struct listing *listing,
                           uint32_t first, uint32_t end);

/* Shares are of `whole` samples. If that is 0, the columns for samples are left out. */
void listing_print_lines(const struct listing_printer *printer, const struct listing *listing,
                         uint32_t first, uint32_t end, uint64_t whole);

/* The `limit` source lines with the most samples. */
void listing_print_hot_sources(const struct listing_printer *printer, const struct listing *listing,
                               uint64_t whole, size_t limit);
