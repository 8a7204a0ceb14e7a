#include "sampler/collector.h"

#include "base/clock.h"
#include "base/low_latency.h"

enum {
    MAX_QUEUED_BYTES = 96 << 20, /* beyond it, samples are dropped */
    MAX_QUEUED_NEWS = 128 << 20, /* and beyond this, all other events too */
    MAX_SPARE_BATCHES = 3,
    LARGEST_SPARE_BATCH = 4 << 20 /* one that grew during a stall would stay large */
};

struct collector {
    struct sampler *sampler;
    GThread *thread;
    GAsyncQueue *full, *spare; /* the collector itself marks the end of `full` */
    struct batch *lent;
    _Atomic size_t queued_bytes;
    atomic_bool is_stopping;
    uint64_t dropped; /* samples; this and the next belong to the collecting thread */
    bool has_dropped_news;
};

static size_t size_of(const struct batch *batch)
{
    return MAX(batch->bytes->len, BATCH_FIRST_ROOM) + batch->events->len * sizeof(struct event);
}

/* Drops what the queue has no room for. Returns whether the batch is still worth sending. */
static bool shed_load(struct collector *collector, struct batch *batch)
{
    size_t queued = collector->queued_bytes;
    if (queued > MAX_QUEUED_BYTES)
        collector->dropped += batch_drop_samples(batch);
    if (queued > MAX_QUEUED_NEWS) {
        collector->has_dropped_news |= batch->events->len > 0;
        g_array_set_size(batch->events, 0);
    }
    batch->totals.lost += collector->dropped;
    return queued <= MAX_QUEUED_BYTES || batch->events->len > 0;
}

static void *run(void *context)
{
    struct collector *collector = context;
    low_latency_thread();
    for (bool is_last = false; !is_last;) {
        struct batch *batch = g_async_queue_try_pop(collector->spare);
        batch = batch ? batch : batch_create();
        is_last = collector->is_stopping;
        sampler_collect(collector->sampler, batch, is_last);
        if (!shed_load(collector, batch) && !is_last) {
            batch_destroy(batch);
            continue;
        }
        if (is_last && collector->has_dropped_news)
            batch_put(
                batch, (struct event){EVENT_WARNING, .time = batch->time},
                "the output stalled for so long that news of threads or mappings was lost, so "
                "some may lack their names; write to a faster place");
        collector->queued_bytes += size_of(batch);
        g_async_queue_push(collector->full, batch);
    }
    g_async_queue_push(collector->full, collector);
    return NULL;
}

struct collector *collector_start(struct sampler *sampler)
{
    struct collector *collector = g_new0(struct collector, 1);
    collector->sampler = sampler;
    collector->full = g_async_queue_new();
    collector->spare = g_async_queue_new_full((GDestroyNotify)batch_destroy);
    collector->thread = g_thread_new("collect", run, collector);
    return collector;
}

void collector_stop(struct collector *collector)
{
    collector->is_stopping = true;
    if (collector->sampler->engine->wake)
        collector->sampler->engine->wake(collector->sampler);
}

static void take_back(struct collector *collector, struct batch *batch)
{
    size_t size = size_of(batch);
    collector->queued_bytes -= size;
    batch_empty(batch);
    if (size <= LARGEST_SPARE_BATCH && g_async_queue_length(collector->spare) < MAX_SPARE_BATCHES)
        g_async_queue_push(collector->spare, batch);
    else
        batch_destroy(batch);
}

const struct batch *collector_next(struct collector *collector)
{
    if (collector->lent)
        take_back(collector, g_steal_pointer(&collector->lent));
    void *next = g_async_queue_pop(collector->full);
    return collector->lent = next == collector ? NULL : next;
}

void collector_destroy(struct collector *collector)
{
    if (!collector)
        return;
    collector_stop(collector);
    g_thread_join(collector->thread);
    g_clear_pointer(&collector->lent, batch_destroy);
    for (void *batch; (batch = g_async_queue_try_pop(collector->full));)
        if (batch != collector)
            batch_destroy(batch);
    g_async_queue_unref(collector->full);
    g_async_queue_unref(collector->spare);
    g_free(collector);
}
