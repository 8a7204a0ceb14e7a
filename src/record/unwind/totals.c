#include "record/unwind/totals.h"

#include "base/clock.h"

struct profile_totals totals_sum_up(const struct unwind_stage *unwind_stage,
                                    const struct sampler_totals *sampled,
                                    struct kernel_time *kernel_time, uint64_t duration)
{
    const struct unwind_stage_counts *counts = &unwind_stage->counts;
    uint64_t received = counts->running + counts->outside_regions;
    uint64_t covered = MIN(sampled->cpu_time, (received + sampled->lost) * unwind_stage->period);
    uint64_t missed = unwind_stage->sampler->samples_time ? sampled->cpu_time - covered : 0;
    uint64_t in_kernel =
        kernel_time ? kernel_time_estimate(kernel_time, unwind_stage, sampled->cpu_time, missed)
                    : 0;
    /* The sampler is also on between regions, and only the samples tell for how much CPU time. */
    double share = counts->outside_regions ? (double)counts->running / received : 1;
    return (struct profile_totals){
        .duration = duration,
        .cpu_time = share * sampled->cpu_time,
        .kernel_time = share * in_kernel,
        .lost = sampled->lost,
        .throttled = sampled->throttled,
        .captured = counts->captured,
        .taken = counts->taken,
        .counted_time = share * sampled->counted_time,
        .unsampled_time = share * (missed - in_kernel),
        /* Stops by ptrace miss threads between two polls, whatever the rate. */
        .unsampled_threads = unwind_stage->sampler->is_weighted ? 0 : counts->threads,
        .too_deep = counts->too_deep,
    };
}

void totals_warn_of_small_rings(const struct profile_totals *totals,
                                const struct unwind_stage *unwind_stage, struct runtime_host *host)
{
    if (unwind_stage->sampler->has_small_rings &&
        totals->too_deep > unwind_stage->counts.samples / 100)
        runtime_warn(host,
                     "deep stacks were truncated, because there was locked memory for only %u KiB "
                     "of each; lower -F, or raise 'ulimit -l'",
                     unwind_stage->sampler->largest_copy >> 10);
}

void totals_warn_of_gaps(const struct profile_totals *totals, struct region_filter *regions,
                         struct runtime_host *host)
{
    double scale = profile_count_scale(totals), missed = region_filter_missed_share(regions);
    if (scale > 1)
        runtime_warn(
            host,
            "the events were counted for only %.0f%% of the CPU time, so counts are scaled "
            "by %.2f; for exact ones, name fewer events and end other users of the counters",
            100 / scale, scale);
    if (missed > 0.05)
        runtime_warn(
            host,
            "%.0f%% of the regions' time had passed before sampling resumed; mark an empty "
            "region shortly before a brief one",
            100 * missed);
}
