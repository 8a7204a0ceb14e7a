#include "sampler/tally.h"

#include <string.h>

struct tally {
    const struct counter_set *set;
    GHashTable *threads; /* from a tid to an array of its last readings */
};

struct tally *tally_create(const struct counter_set *set)
{
    struct tally *tally = g_new(struct tally, 1);
    *tally =
        (struct tally){set, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref)};
    return tally;
}

void tally_destroy(struct tally *tally)
{
    g_hash_table_unref(tally->threads);
    g_free(tally);
}

static struct tally_reading *last_reading(struct tally *tally, pid_t tid, uint64_t group)
{
    GArray *readings = g_hash_table_lookup(tally->threads, GINT_TO_POINTER(tid));
    if (!readings) {
        readings = g_array_new(false, true, sizeof(struct tally_reading));
        g_hash_table_insert(tally->threads, GINT_TO_POINTER(tid), readings);
    }
    size_t i = 0;
    while (i < readings->len && g_array_index(readings, struct tally_reading, i).group != group)
        i++;
    g_array_set_size(readings, MAX(readings->len, i + 1));
    return &g_array_index(readings, struct tally_reading, i);
}

static void count(struct tally *tally, struct batch *batch, struct event *event)
{
    const struct counter_set *set = tally->set;
    struct batch_span *span = &event->sample.counts;
    uint64_t counts[COUNTER_SET_MAX] = {set->period};
    if (span->size > 0) {
        struct tally_reading now = {0};
        memcpy(&now, batch_bytes(batch, *span), MIN(span->size, sizeof now));
        struct tally_reading *last = last_reading(tally, event->tid, now.group);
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

void tally_apply(struct tally *tally, struct batch *batch)
{
    for (size_t i = 0; i < batch->events->len; i++) {
        struct event *event = batch_event(batch, i);
        if (event->type == EVENT_SAMPLE)
            count(tally, batch, event);
        else if (event->type == EVENT_EXIT)
            g_hash_table_remove(tally->threads, GINT_TO_POINTER(event->tid));
    }
}
