/* Shows on a terminal how far the reading of a large profile has come. */
#pragma once

/* From now on, for the calling thread. */
void read_progress_begin(void);
