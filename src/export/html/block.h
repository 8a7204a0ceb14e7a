/*
 * A block of data inside the page, which web/block.js reads back. It is a JSON object followed by
 * named columns of LEB128 numbers or of words. It is deflated and in base 85, so no name ever meets
 * the HTML parser. Writer and reader travel in one file: the layout is not a public format.
 */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/auto.h"

struct html_block {
    json_t *head;
    GPtrArray *columns;
};

struct html_block *html_block_create(void);
void html_block_destroy(struct html_block *block);

/* These add an empty member, which the block owns. */
json_t *html_block_array(struct html_block *block, const char *name);
GByteArray *html_block_column(struct html_block *block, const char *name);

/* Appends a printable text to a column of words, in which a line end follows each. */
void html_put_word(GByteArray *column, const char *word);

/* Writes an element with this id. */
bool html_block_write(const struct html_block *block, const char *id, FILE *stream, GError **error);

DEFINE_AUTO(html_block, html_block_destroy)
