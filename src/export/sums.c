#include "export/sums.h"

#include "base/clock.h"
#include "base/containers/search.h"
#include "base/containers/sort.h"

uint64_t sample_duration(const struct profile *profile)
{
    bool is_by_clock = profile->events->len == 0 || profile_event(profile, 0)->is_clock;
    return is_by_clock && profile->info.requested_hz ? SECOND / profile->info.requested_hz : 0;
}

static bool is_weighed_by_event(const struct profile *profile)
{
    return profile->info.weighed_by && *profile->info.weighed_by;
}

static struct measure measure_of_event(const struct profile_event *event)
{
    return (struct measure){event->name, event->is_clock ? "nanoseconds" : "count"};
}

struct measures measures_of(const struct profile *profile)
{
    if (is_weighed_by_event(profile))
        return (struct measures){{{profile->info.weighed_by, profile->info.unit}}, .count = 1};
    struct measures measures = {
        .items = {{"samples", "count"}}, .count = 1, .period = sample_duration(profile)};
    if (measures.period)
        measures.items[measures.count++] = (struct measure){"cpu", "nanoseconds"};
    if (measures.period && profile->info.is_wall)
        measures.items[measures.count++] = (struct measure){"wall", "nanoseconds"};
    measures.pacing = measures.count - 1;
    if (!measures.period && profile->events->len > 0) {
        measures.pacing = measures.count;
        measures.period = profile_event(profile, 0)->period;
    }
    for (size_t i = 0; i < profile->events->len; i++)
        measures.items[measures.count++] = measure_of_event(profile_event(profile, i));
    return measures;
}

/* In the order of measures_of(). */
void measures_add(const struct profile *profile, const struct profile_sample *sample,
                  uint64_t *values)
{
    uint64_t duration = sample_duration(profile), time = sample->weight * duration;
    *values++ += sample->weight;
    if (is_weighed_by_event(profile))
        return;
    if (duration)
        *values++ += sample->state == THREAD_RUNNING ? time : 0;
    if (duration && profile->info.is_wall)
        *values++ += time;
    for (size_t i = 0; i < profile->events->len; i++)
        values[i] += sample->counts[i];
}

static void free_samples(void *samples)
{
    if (samples)
        g_array_unref(samples);
}

static int compare_times(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return COMPARE(((const struct thread_sample *)a)->time,
                   ((const struct thread_sample *)b)->time);
}

GPtrArray *samples_by_thread(const struct profile *profile)
{
    GPtrArray *threads = g_ptr_array_new_with_free_func(free_samples);
    g_ptr_array_set_size(threads, profile->threads->len);
    FOR_EACH_SAMPLE (profile, sample) {
        if (!threads->pdata[sample->thread])
            threads->pdata[sample->thread] =
                g_array_new(false, false, sizeof(struct thread_sample));
        struct thread_sample row = {sample->time, sample->weight, sample->stack, sample->state};
        g_array_append_val(threads->pdata[sample->thread], row);
    }
    for (size_t id = 0; id < threads->len; id++)
        if (threads->pdata[id])
            sort_if_needed(threads->pdata[id], compare_times, NULL);
    return threads;
}
