#include "sampler/perf/count_deltas.h"

#include <string.h>

struct count_deltas {
    const struct counter_set *set;
    GHashTable *threads; /* from a tid to an array of its last readings */
};

struct count_deltas *count_deltas_create(const struct counter_set *set)
{
    struct count_deltas *deltas = g_new(struct count_deltas, 1);
    *deltas = (struct count_deltas){
        set, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    return deltas;
}

void count_deltas_destroy(struct count_deltas *deltas)
{
    g_hash_table_unref(deltas->threads);
    g_free(deltas);
}

static struct counter_reading *last_reading(struct count_deltas *deltas, pid_t tid, uint64_t group)
{
    GArray *readings = g_hash_table_lookup(deltas->threads, GINT_TO_POINTER(tid));
    if (!readings) {
        readings = g_array_new(false, true, sizeof(struct counter_reading));
        g_hash_table_insert(deltas->threads, GINT_TO_POINTER(tid), readings);
    }
    size_t i = 0;
    while (i < readings->len && g_array_index(readings, struct counter_reading, i).group != group)
        i++;
    g_array_set_size(readings, MAX(readings->len, i + 1));
    return &g_array_index(readings, struct counter_reading, i);
}

static void count(struct count_deltas *deltas, struct batch *batch, struct event *event)
{
    const struct counter_set *set = deltas->set;
    struct batch_span *span = &event->sample.counts;
    uint64_t counts[COUNTER_SET_MAX] = {set->period};
    if (span->size > 0) {
        struct counter_reading now = {0};
        memcpy(&now, batch_bytes(batch, *span), MIN(span->size, sizeof now));
        struct counter_reading *last = last_reading(deltas, event->tid, now.group);
        last->group = now.group;
        if (now.cause > 0)
            counts[0] = event->sample.weight = 0;
        /* A clock runs on in the kernel, and that time must not go to the next user stack. */
        for (size_t i = counter_is_clock(&set->counters[0]); i < set->count; i++) {
            if (now.cause > 0 && now.cause != i)
                continue;
            counts[i] = now.totals[i] - (now.totals[i] >= last->totals[i] ? last->totals[i] : 0);
            last->totals[i] = now.totals[i];
        }
    }
    *span = batch_keep(batch, counts, set->count * sizeof *counts);
}

void count_deltas_apply(struct count_deltas *deltas, struct batch *batch)
{
    for (size_t i = 0; i < batch->events->len; i++) {
        struct event *event = batch_event(batch, i);
        if (event->type == EVENT_SAMPLE)
            count(deltas, batch, event);
        else if (event->type == EVENT_EXIT)
            g_hash_table_remove(deltas->threads, GINT_TO_POINTER(event->tid));
    }
}
