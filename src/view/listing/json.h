/* Code and listings as JSON. docs/annotate.md lists the keys. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "view/listing/listing.h"
#include "view/source_text.h"

/* What tells a compiled version from the others, and its samples. */
json_t *listing_json_code(const struct listing_index *index, uint32_t code);

/* Adds the listing's keys to the object of its code. */
void listing_json_add_lines(json_t *object, const struct listing *listing,
                            struct source_finder *sources);
