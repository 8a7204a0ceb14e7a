#include "profile/summary.h"

#include "base/clock.h"

struct profile_summary profile_summarize(const struct profile *profile)
{
    struct profile_summary summary = {0};
    g_autofree bool *thread_seen = g_new0(bool, profile->threads->len);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        uint32_t flags = profile_stack(profile, sample->stack)->flags;
        summary.samples += sample->weight;
        summary.complete += flags & PROFILE_STACK_TRUNCATED ? 0 : sample->weight;
        summary.guessed += flags & PROFILE_STACK_GUESSED ? sample->weight : 0;
        summary.unknown += flags & PROFILE_STACK_UNKNOWN ? sample->weight : 0;
        summary.ambiguous += flags & PROFILE_STACK_AMBIGUOUS ? sample->weight : 0;
        summary.by_state[sample->state] += sample->weight;
        for (size_t event = 0; event < profile->events->len; event++)
            summary.counts[event] += profile_counts(profile, sample)[event];
        if (!thread_seen[sample->thread]) {
            thread_seen[sample->thread] = true;
            summary.threads++;
            g_hash_table_add(pids, GUINT_TO_POINTER(profile_thread(profile, sample->thread)->pid));
        }
    }
    summary.processes = g_hash_table_size(pids);

    for (size_t i = 1; i < profile->codes->len; i++)
        summary.generated_functions += !!(profile_code(profile, i)->flags & PROFILE_CODE_GENERATED);

    const struct profile_totals *totals = &profile->totals;
    if (totals->cpu_time > totals->kernel_time)
        summary.achieved_hz = (totals->taken ?: summary.by_state[THREAD_RUNNING]) /
                              clock_seconds(totals->cpu_time - totals->kernel_time);
    return summary;
}
