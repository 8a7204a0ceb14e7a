#include "sampler/feed.h"

#include "base/clock.h"
#include "base/thread.h"
#include "sampler/punctual.h"

enum {
    MAX_QUEUED_BYTES = 96 << 20,
    MAX_SPARE_BATCHES = 3,
    LARGEST_SPARE_BATCH = 4 << 20 /* one that grew during a stall would stay large */
};

struct feed {
    struct sampler *sampler;
    GThread *thread;
    GAsyncQueue *full, *spare; /* the feed itself marks the end of `full` */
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
    struct feed *feed = context;
    punctual_thread();
    uint64_t dropped = 0;
    for (bool is_last = false; !is_last;) {
        struct batch *batch = g_async_queue_try_pop(feed->spare);
        batch = batch ? batch : batch_create();
        is_last = feed->is_stopping;
        feed->sampler->engine->collect(feed->sampler, batch, is_last);
        if (feed->queued_bytes > MAX_QUEUED_BYTES)
            dropped += batch_drop_samples(batch);
        batch->totals.lost += dropped;
        feed->queued_bytes += size_of(batch);
        g_async_queue_push(feed->full, batch);
    }
    g_async_queue_push(feed->full, feed);
    return NULL;
}

struct feed *feed_start(struct sampler *sampler)
{
    struct feed *feed = g_new0(struct feed, 1);
    feed->sampler = sampler;
    feed->full = g_async_queue_new();
    feed->spare = g_async_queue_new_full((GDestroyNotify)batch_destroy);
    feed->thread = thread_start("collect", run, feed);
    return feed;
}

void feed_stop(struct feed *feed)
{
    feed->is_stopping = true;
}

static void take_back(struct feed *feed, struct batch *batch)
{
    size_t size = size_of(batch);
    feed->queued_bytes -= size;
    batch_empty(batch);
    if (size <= LARGEST_SPARE_BATCH && g_async_queue_length(feed->spare) < MAX_SPARE_BATCHES)
        g_async_queue_push(feed->spare, batch);
    else
        batch_destroy(batch);
}

const struct batch *feed_next(struct feed *feed, uint64_t deadline, bool *has_ended)
{
    if (feed->lent)
        take_back(feed, g_steal_pointer(&feed->lent));
    uint64_t wait = deadline - MIN(deadline, clock_now());
    void *next = deadline ? g_async_queue_timeout_pop(feed->full, wait / MICROSECOND)
                          : g_async_queue_pop(feed->full);
    *has_ended = next == feed;
    return feed->lent = *has_ended ? NULL : next;
}

void feed_destroy(struct feed *feed)
{
    if (!feed)
        return;
    feed_stop(feed);
    g_thread_join(feed->thread);
    g_clear_pointer(&feed->lent, batch_destroy);
    for (void *batch; (batch = g_async_queue_try_pop(feed->full));)
        if (batch != feed)
            batch_destroy(batch);
    g_async_queue_unref(feed->full);
    g_async_queue_unref(feed->spare);
    g_free(feed);
}
