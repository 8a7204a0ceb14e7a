/* Annotated code, as web/listing.js reads it. */
#pragma once

#include "export/html/block.h"
#include "view/source_text.h"

/*
 * Writes the listings of all code that has samples, in blocks that the page unpacks on demand, and
 * adds their index to `samples`. With no `sources`, no source text goes into the page.
 * `line_of_location` has a zero for each location, and gets its line in the listing of its code.
 * `suffix` ends the ids of the blocks.
 */
bool html_write_listings(struct html_block *samples, const struct profile *profile,
                         struct source_finder *sources, uint32_t *line_of_location,
                         const char *suffix, FILE *stream, GError **error);
