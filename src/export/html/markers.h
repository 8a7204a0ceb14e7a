/* What the runtime did over time, for web/markers.js. */
#pragma once

#include "export/html/block.h"
#include "profile/profile.h"

void html_add_markers(struct html_block *block, const struct profile *profile);
