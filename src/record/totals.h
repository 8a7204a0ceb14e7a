/* What a recording says of its own quality, from what the sampler and the tracker have counted. */
#pragma once

#include "record/kernel_time.h"
#include "record/tracker.h"

/* `kernel_time` is NULL unless there is time in the kernel that a clock ran on in, unsampled. */
struct profile_totals totals_sum_up(const struct tracker *tracker,
                                    const struct sampler_totals *sampled,
                                    struct kernel_time *kernel_time, uint64_t duration);

/* At the end: warns if counters or regions were covered only in part. */
void totals_warn_of_gaps(const struct profile_totals *totals, struct gate *gate,
                         struct runtime_host *host);

/* At the end: warns if small buffers cost more than a few stacks their root. */
void totals_warn_of_small_rings(const struct profile_totals *totals, const struct tracker *tracker,
                                struct runtime_host *host);
