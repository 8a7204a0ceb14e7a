/* Samples and their stacks, as web/profile.js reads them. */
#pragma once

#include "export/html/block.h"
#include "profile/profile.h"

/* Adds the samples, with the threads, stacks, functions and code that they refer to. */
void html_add_samples(struct html_block *block, const struct profile *profile,
                      const uint32_t *line_of_location);
