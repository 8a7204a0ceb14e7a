/* What the user sets and sees of the downloads from debuginfod, for any command. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Reads the budget from the environment, and has progress shown while we wait. */
bool fetching_begin(GError **error);

/* Warns of what was not fetched, unless a recording has done so. */
void fetching_end(void);
