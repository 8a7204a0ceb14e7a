/* The page's threads, and what it needs to keep only the program's own frames. */
#pragma once

#include "export/html/block.h"
#include "view/activity/activity.h"

void html_add_threads(struct html_block *block, const struct profile *profile,
                      const struct activities *activities);
