/* The words of a listing: labels, instructions with their targets by name, and comments. */
#pragma once

#include "disasm/disasm.h"
#include "view/listing/listing.h"

/* The listing has a line for each of the items. */
void listing_add_words(struct listing *listing, struct listing_index *index,
                       const struct disasm *disasm);
