/* The parts of source files that a page's listings refer to. */
#pragma once

#include "export/html/block.h"
#include "view/listing/listing.h"
#include "view/source_text.h"

struct html_excerpts {
    const struct profile *profile;
    struct source_finder *finder; /* NULL: names and numbers, but no text */
    size_t text_left;             /* bytes, for the whole page */

    json_t *files;   /* of the whole page */
    json_t *sources; /* of the current block */
    struct id_table file_numbers, source_numbers;
};

/* Call it before the first listing of each block. */
void html_excerpts_start_block(struct html_excerpts *excerpts, struct html_block *block);
void html_excerpts_clear(struct html_excerpts *excerpts);

/* The number of a source in the block, from 1; 0 for none. */
uint32_t html_excerpts_source(struct html_excerpts *excerpts, uint32_t source);

/* Adds the text around the listing's lines, and returns the ranges as [file, first, last]. */
json_t *html_excerpts_add(struct html_excerpts *excerpts, const struct listing *listing);
