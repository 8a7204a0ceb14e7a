/* Keeps an occasional, costly job to a share of our time, though it may come in bursts. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/clock.h"

/* All zeros has its whole allowance left. */
struct time_share {
    uint64_t paid_until;
    uint64_t began; /* on the thread's CPU clock */
};

/* Whether the job may run now. It may overdraw by `credit`. */
static inline bool time_share_begin(struct time_share *share, uint64_t credit)
{
    if (share->paid_until >= clock_now() + credit)
        return false;
    share->began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

/* For a job that is to take one part in `parts`. */
static inline void time_share_end(struct time_share *share, unsigned parts)
{
    uint64_t used = clock_read(CLOCK_THREAD_CPUTIME_ID) - share->began;
    share->paid_until = MAX(share->paid_until, clock_now()) + parts * used;
}
