#include "profile/summary.h"

#include "base/clock.h"
#include "base/containers/each.h"

static struct quality quality_of_code(const struct profile *profile, uint32_t id)
{
    const struct profile_code *code = profile_code(profile, id);
    const struct profile_function *function = profile_function(profile, code->function);
    return quality_of_frame(&(struct quality_frame){
        .kind = code->kind,
        .module = profile_module(profile, code->module)->path,
        .name = function->name,
        .is_script = function->is_script,
        .is_ambiguous = code->flags & PROFILE_CODE_AMBIGUOUS,
    });
}

/* A new array, with an item for each stack. */
static struct quality *rate_stacks(const struct profile *profile)
{
    g_autofree struct quality *codes = g_new0(struct quality, profile->codes->len);
    for (size_t id = 1; id < profile->codes->len; id++)
        codes[id] = quality_of_code(profile, id);

    struct quality *stacks = g_new0(struct quality, profile->stacks->len);
    stacks[PROFILE_TRUNCATED_STACK].flags = QUALITY_TRUNCATED;
    for (size_t id = PROFILE_TRUNCATED_STACK + 1; id < profile->stacks->len; id++) {
        const struct profile_stack *stack = profile_stack(profile, id);
        const struct profile_location *location = profile_location(profile, stack->location);
        struct quality frame = codes[location->code];
        frame.flags |= location->guessed ? QUALITY_GUESSED : 0;
        stacks[id] = quality_of_call(stacks[stack->caller], frame);
    }
    return stacks;
}

/* A thread that was renamed has several rows, and counts once. */
static void count_threads(const struct profile *profile, const bool *is_sampled,
                          struct profile_summary *summary)
{
    AUTO_CLEAR(id_table) threads = {0};
    AUTO_CLEAR(id_table) processes = {0};
    for (size_t id = 0; id < profile->threads->len; id++) {
        const struct profile_thread *thread = profile_thread(profile, id);
        if (!is_sampled[id])
            continue;
        /* Some formats tell threads apart by name alone. */
        *id_table_slot(&threads, thread->tid ?: (uintptr_t)thread->name, thread->pid) = 1;
        *id_table_slot(&processes, 0, thread->pid) = 1;
    }
    summary->threads = threads.count;
    summary->processes = processes.count;
}

struct profile_summary profile_summarize(const struct profile *profile)
{
    struct profile_summary summary = {0};
    g_autofree struct quality *stacks = rate_stacks(profile);
    const struct sample_sums *sums = profile_sums(profile);
    for (size_t id = 1; id < profile->stacks->len; id++)
        quality_count(&summary.stacks, stacks[id], sums->by_stack[id]);
    memcpy(summary.by_state, sums->by_state, sizeof summary.by_state);
    memcpy(summary.counts, sums->counts, sizeof summary.counts);
    summary.samples = sums->weight;
    count_threads(profile, sums->has_thread, &summary);

    for (size_t i = 1; i < profile->codes->len; i++)
        summary.generated_functions += !!(profile_code(profile, i)->flags & PROFILE_CODE_GENERATED);

    FOR_EACH_IN (profile->markers, struct profile_marker, marker) {
        struct profile_marker_sum *sum = &summary.markers[marker->kind];
        sum->count += marker->count;
        sum->seconds += clock_seconds(marker->duration);
        sum->longest = MAX(sum->longest, clock_seconds(marker->duration) / MAX(marker->count, 1));
    }

    const struct profile_totals *totals = &profile->totals;
    if (totals->cpu_time > totals->kernel_time)
        summary.achieved_hz = (totals->taken ?: summary.by_state[THREAD_RUNNING]) /
                              clock_seconds(totals->cpu_time - totals->kernel_time);
    return summary;
}
