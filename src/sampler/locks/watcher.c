#include "sampler/locks/watcher.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/low_latency.h"
#include "sampler/locks/look.h"

#define SHORTEST_INTERVAL (2 * MILLISECOND)

enum {
    COST_DIVISOR = 32, /* looking takes about one part in so many of a CPU, at most */
    COST_MEMORY = 16,  /* in looks */
};

struct lock_watcher {
    struct deep_threads *deep_threads;
    GThread *thread;

    GMutex lock; /* held during a look */
    GCond changed;
    GHashTable *readers; /* by pid */
    struct single_sample single;
    struct batch *found;
    uint64_t last_look, next_look, mean_cost;
    bool is_paused, is_stopping;

    GMutex pending_lock; /* apart, so that collecting never waits for a look */
    struct batch *pending;
};

/* Looks at an even pace could keep step with the program's own timers. */
static void plan_look(struct lock_watcher *watcher, uint64_t now)
{
    uint64_t interval = MAX(SHORTEST_INTERVAL, COST_DIVISOR * watcher->mean_cost);
    watcher->last_look = now;
    watcher->next_look = now + interval * g_random_double_range(0.5, 1.5);
}

static void look_at_all(struct lock_watcher *watcher)
{
    uint64_t now = clock_now(), used = clock_read(CLOCK_THREAD_CPUTIME_ID);
    GHashTableIter readers;
    g_hash_table_iter_init(&readers, watcher->readers);
    for (void *pid, *reader; g_hash_table_iter_next(&readers, &pid, &reader);)
        lock_look_take(&(struct lock_look){GPOINTER_TO_INT(pid), reader, now - watcher->last_look,
                                           watcher->deep_threads, &watcher->single,
                                           watcher->found});
    /* A pace that followed the last look alone would depend on what that had found. */
    uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - used;
    watcher->mean_cost = (watcher->mean_cost * (COST_MEMORY - 1) + cost) / COST_MEMORY;
    plan_look(watcher, now);
    AUTO_LOCK(&watcher->pending_lock);
    batch_move(watcher->pending, watcher->found, UINT64_MAX);
}

static void *run(void *context)
{
    struct lock_watcher *watcher = context;
    low_latency_thread();
    AUTO_LOCK(&watcher->lock);
    while (!watcher->is_stopping) {
        if (watcher->is_paused)
            g_cond_wait(&watcher->changed, &watcher->lock);
        else if (!g_cond_wait_until(&watcher->changed, &watcher->lock,
                                    (int64_t)(watcher->next_look / MICROSECOND)) &&
                 !watcher->is_paused)
            look_at_all(watcher);
    }
    return NULL;
}

struct lock_watcher *lock_watcher_create(struct deep_threads *deep_threads)
{
    struct lock_watcher *watcher = g_new(struct lock_watcher, 1);
    *watcher = (struct lock_watcher){
        .deep_threads = deep_threads,
        .readers = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)lock_reader_destroy),
        .found = batch_create(),
        .pending = batch_create(),
        .is_paused = true,
    };
    single_sample_init(&watcher->single);
    g_mutex_init(&watcher->lock);
    g_mutex_init(&watcher->pending_lock);
    g_cond_init(&watcher->changed);
    watcher->thread = g_thread_new("locks", run, watcher);
    return watcher;
}

void lock_watcher_destroy(struct lock_watcher *watcher)
{
    g_mutex_lock(&watcher->lock);
    watcher->is_stopping = true;
    g_cond_signal(&watcher->changed);
    g_mutex_unlock(&watcher->lock);
    g_thread_join(watcher->thread);
    g_hash_table_unref(watcher->readers);
    single_sample_clear(&watcher->single);
    batch_destroy(watcher->found);
    batch_destroy(watcher->pending);
    g_mutex_clear(&watcher->lock);
    g_mutex_clear(&watcher->pending_lock);
    g_cond_clear(&watcher->changed);
    g_free(watcher);
}

void lock_watcher_set_reader(struct lock_watcher *watcher, pid_t pid, struct lock_reader *reader)
{
    AUTO_LOCK(&watcher->lock);
    if (reader)
        g_hash_table_insert(watcher->readers, GINT_TO_POINTER(pid), reader);
    else
        g_hash_table_remove(watcher->readers, GINT_TO_POINTER(pid));
}

void lock_watcher_set_paused(struct lock_watcher *watcher, bool is_paused)
{
    AUTO_LOCK(&watcher->lock);
    if (watcher->is_paused && !is_paused)
        plan_look(watcher, clock_now());
    watcher->is_paused = is_paused;
    g_cond_signal(&watcher->changed);
}

void lock_watcher_take(struct lock_watcher *watcher, struct batch *batch)
{
    AUTO_LOCK(&watcher->pending_lock);
    batch_move(batch, watcher->pending, batch->time);
    batch_sort(batch);
}
