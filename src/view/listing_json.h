/* Code and listings as JSON. docs/annotate.md lists the keys. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "view/listing.h"
#include "view/source_text.h"

json_t *listing_json_address(uint64_t address);

/* What tells a compiled version from the others, and its samples. */
json_t *listing_json_code(const struct listing_index *index, uint32_t code);

/* Adds the listing's keys to the object of its code. */
void listing_json_add_lines(json_t *object, const struct listing *listing,
                            struct source_finder *sources);

/*
 * Writes one element of an array and releases it. All of a JVM's code would take gigabytes as one
 * tree of values, so documents are written a function at a time.
 */
void listing_json_write_element(FILE *stream, json_t *element, bool is_first);
