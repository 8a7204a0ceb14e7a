/*
 * Ends the threads and processes whose exit record was lost to a full ring. They would otherwise
 * hold memory, and be polled, for the rest of the recording.
 */
#pragma once

#include "record/unwind/process_table.h"

/* All zeros is a new one. */
struct lost_exits {
    GArray *gone;       /* what the last search did not find; NULL once that is dealt with */
    uint64_t searched;  /* when it ended */
    uint64_t lost_then; /* the sampler's count of lost samples at that time */
};

/* Call it after each batch. */
void lost_exits_check(struct lost_exits *exits, struct process_table *table,
                      const struct batch *batch);

void lost_exits_clear(struct lost_exits *exits);
