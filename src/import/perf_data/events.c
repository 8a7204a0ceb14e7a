#include "import/perf_data/events.h"

#include "base/clock.h"

static bool is_software(const struct perf_event_attr *attribute, uint64_t event)
{
    return attribute->type == PERF_TYPE_SOFTWARE && attribute->config == event;
}

static bool is_clock(const struct perf_event_attr *attribute)
{
    return is_software(attribute, PERF_COUNT_SW_CPU_CLOCK) ||
           is_software(attribute, PERF_COUNT_SW_TASK_CLOCK);
}

/* 0 unless samples were taken so many times for each second of CPU time. */
static uint32_t rate_of(const struct perf_event_attr *attribute)
{
    if (!attribute->freq)
        return is_clock(attribute) ? SECOND / attribute->sample_period : 0;
    bool is_steady = is_clock(attribute) || attribute->type == PERF_TYPE_HARDWARE;
    return is_steady ? MIN(attribute->sample_freq, SECOND) : 0;
}

void perf_data_events_choose(struct perf_data_events *events, const struct perf_data_head *head,
                             struct sink_header *header)
{
    events->totals = g_hash_table_new(NULL, NULL);
    events->sampled = g_ptr_array_new();
    size_t pacers = 0;
    for (size_t i = 0; i < head->events->len; i++) {
        const struct perf_data_event *event = perf_data_event(head, i);
        const struct perf_event_attr *attribute = &event->attribute;
        if (is_software(attribute, PERF_COUNT_SW_DUMMY))
            continue;
        header->info.has_times |= !!(attribute->sample_type & PERF_SAMPLE_TIME);
        header->info.has_kernel_stacks |= !attribute->exclude_kernel;
        if (attribute->sample_period)
            header->info.requested_hz = pacers++ ? 0 : rate_of(attribute);
        if (events->count == PROFILE_MAX_EVENTS)
            continue;
        header->events[events->count++] =
            (struct profile_event){event->name, attribute->freq ? 0 : attribute->sample_period,
                                   attribute->precise_ip, is_clock(attribute)};
        *id_table_slot(&events->columns, i, 0) = events->count;
    }
    if (events->count == 1 && header->events[0].is_clock)
        events->count = 0;
    header->event_count = events->count;
}

void perf_data_events_clear(struct perf_data_events *events)
{
    id_table_clear(&events->columns);
    g_clear_pointer(&events->totals, g_hash_table_unref);
    g_clear_pointer(&events->sampled, g_ptr_array_unref);
}

const uint64_t *perf_data_events_count(struct perf_data_events *events,
                                       const struct perf_data_head *head, uint32_t event,
                                       const struct perf_sample *sample)
{
    if (events->count == 0)
        return NULL;
    const struct perf_data_event *own = perf_data_event(head, event);
    if (!g_ptr_array_find(events->sampled, own->name, NULL))
        g_ptr_array_add(events->sampled, (char *)own->name);

    uint64_t *counts = memset(events->counts, 0, sizeof events->counts);
    counts[id_table_get(&events->columns, event, 0)] = sample->period;
    struct cursor readings = sample->readings;
    for (uint64_t id, total; perf_sample_next_reading(&readings, &own->attribute, &id, &total);) {
        /* Each thread reads its own copy of an inherited counter. */
        void *key =
            GSIZE_TO_POINTER(own->attribute.inherit ? id ^ (uint64_t)sample->tid << 40 : id);
        uint64_t last = GPOINTER_TO_SIZE(g_hash_table_lookup(events->totals, key));
        g_hash_table_insert(events->totals, key, GSIZE_TO_POINTER(total));
        uint64_t index = (uint64_t)id_table_get(&head->event_ids, id, 0) - 1;
        counts[id_table_get(&events->columns, index, 0)] = total - MIN(last, total);
    }
    return counts + 1;
}

void perf_data_events_warn(const struct perf_data_events *events, struct profile *profile)
{
    if (!events->sampled || events->sampled->len < 2)
        return;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < events->sampled->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", (char *)events->sampled->pdata[i]);
    profile_warn(profile, "the samples are of several events (%s); choose one with --event",
                 names->str);
}
