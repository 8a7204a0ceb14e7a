#include "record/totals.h"

#include "base/clock.h"

#define NOTABLE_TIME (200 * MILLISECOND)

struct profile_totals totals_sum_up(const struct tracker *tracker,
                                    const struct sampler_totals *sampled,
                                    struct kernel_time *kernel_time, uint64_t duration)
{
    const struct tracker_counts *counts = &tracker->counts;
    uint64_t received = counts->running + counts->gated, in_kernel = 0;
    if (kernel_time)
        in_kernel = kernel_time_estimate(kernel_time, sampled->cpu_time,
                                         (received + sampled->lost) * tracker->period);
    /* The sampler is also on between regions, and only the samples tell for how much CPU time. */
    double share = counts->gated ? (double)counts->running / received : 1;
    return (struct profile_totals){
        .duration = duration,
        .cpu_time = share * sampled->cpu_time,
        .kernel_time = share * in_kernel,
        .lost = sampled->lost,
        .throttled = sampled->throttled,
        .joined = counts->joined,
        .taken = counts->taken,
        .counted_time = share * sampled->counted_time,
    };
}

void totals_warn_of_arrears(const struct profile_totals *totals, const struct tracker *tracker,
                            struct runtime_host *host)
{
    uint64_t weighed = tracker->counts.running * tracker->period;
    uint64_t missed = totals->cpu_time - MIN(totals->cpu_time, weighed);
    /* Each thread may owe up to a period without any fault. */
    if (tracker->sampler->is_weighted && missed > totals->cpu_time / 4 &&
        missed > NOTABLE_TIME + tracker->thread_count * tracker->period)
        runtime_warn(host,
                     "%.0f%% of the CPU time is in no sample, because threads were too brief or "
                     "too crowded to stop often; perf events would see them",
                     100.0 * missed / totals->cpu_time);
}

void totals_warn_of_gaps(const struct profile_totals *totals, struct gate *gate,
                         struct runtime_host *host)
{
    double scale = profile_count_scale(totals), missed = gate_missed_share(gate);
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
