#include "sampler/collector.h"

#include "base/clock.h"
#include "base/low_latency.h"
#include "base/thread.h"

enum {
    MAX_QUEUED_BYTES = 96 << 20,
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
};

static size_t size_of(const struct batch *batch)
{
    return batch->bytes->len + batch->events->len * sizeof(struct event);
}

static void *run(void *context)
{
    struct collector *collector = context;
    low_latency_thread();
    uint64_t dropped = 0;
    for (bool is_last = false; !is_last;) {
        struct batch *batch = g_async_queue_try_pop(collector->spare);
        batch = batch ? batch : batch_create();
        is_last = collector->is_stopping;
        collector->sampler->engine->collect(collector->sampler, batch, is_last);
        if (collector->queued_bytes > MAX_QUEUED_BYTES)
            dropped += batch_drop_samples(batch);
        batch->totals.lost += dropped;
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
    collector->thread = thread_start("collect", run, collector);
    return collector;
}

void collector_stop(struct collector *collector)
{
    collector->is_stopping = true;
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

const struct batch *collector_next(struct collector *collector, uint64_t deadline, bool *has_ended)
{
    if (collector->lent)
        take_back(collector, g_steal_pointer(&collector->lent));
    uint64_t wait = deadline - MIN(deadline, clock_now());
    void *next = deadline ? g_async_queue_timeout_pop(collector->full, wait / MICROSECOND)
                          : g_async_queue_pop(collector->full);
    *has_ended = next == collector;
    return collector->lent = *has_ended ? NULL : next;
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
