/* A recording's totals and their warnings, from the counts of the sampler and the unwind stage. */
#pragma once

#include "record/unwind/kernel_time.h"
#include "record/unwind/unwind_stage.h"

/* `kernel_time` is NULL unless there is time in the kernel that a clock ran on in, unsampled. */
struct profile_totals totals_sum_up(const struct unwind_stage *unwind_stage,
                                    const struct sampler_totals *sampled,
                                    struct kernel_time *kernel_time, uint64_t duration);

/* At the end: warns if counters or regions were covered only in part. */
void totals_warn_of_gaps(const struct profile_totals *totals, struct region_filter *regions,
                         struct runtime_host *host);

/* At the end: warns if small buffers cost more than a few stacks their root. */
void totals_warn_of_small_rings(const struct profile_totals *totals,
                                const struct unwind_stage *unwind_stage, struct runtime_host *host);
