/* What the page can sum besides samples: the states of threads, and counted events. */
#pragma once

#include "export/html/block.h"
#include "profile/profile.h"

void html_add_measures(struct html_block *block, const struct profile *profile);
