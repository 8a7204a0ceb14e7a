/*
 * Sampling without perf events. A thread of its own finds the program's threads in /proc, and stops
 * those that run. A thread is traced only for the moment of its sample, so the program's signals,
 * job control, forks and execs do not pass through us.
 */
#include <signal.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/low_latency.h"
#include "base/text.h"
#include "sampler/ptrace/refusal.h"
#include "sampler/ptrace/scheduler.h"

#define SCAN_INTERVAL (2 * MILLISECOND)
/* A young process maps its libraries, and may soon be gone. */
#define YOUTH (20 * MILLISECOND)
#define YOUNG_SCAN_INTERVAL (200 * MICROSECOND)
/* A thread on another core stops sooner than we could sleep and wake. */
#define SPIN_TIME (40 * MICROSECOND)
#define STUCK_TIME (20 * MILLISECOND)
/* How long we stay, at the end, for a thread that has yet to stop and be let go. */
#define FAREWELL_TIME (200 * MILLISECOND)

enum {
    LARGEST_COPY = 128 << 10,
    HIGHEST_HZ = 100000,
    SPINS_SKIPPED = 16, /* after one that was in vain */
    SCAN_REST = 20,     /* times as long as it took */
};

struct ptrace_sampler {
    struct sampler sampler;
    struct ptrace_scheduler *scheduler;
    GThread *thread;
    unsigned spins_to_skip;
    atomic_bool is_paused, is_stopping, has_stopped;

    GMutex lock;
    GCond has_news;
    struct batch *ready; /* its time is 0 until there is something to collect */
};

static void hand_over(struct ptrace_sampler *engine, struct batch *batch)
{
    AUTO_LOCK(&engine->lock);
    if (engine->ready->time) {
        batch_move(engine->ready, batch, UINT64_MAX);
        engine->ready->time = batch->time;
        engine->ready->totals = batch->totals;
    } else {
        batch_swap(engine->ready, batch);
    }
    g_cond_signal(&engine->has_news);
}

static void await_stop_or(uint64_t deadline, const sigset_t *stops)
{
    uint64_t now = clock_now();
    if (now < deadline) {
        struct timespec wait = clock_to_timespec(deadline - now);
        sigtimedwait(stops, NULL, &wait);
    }
}

/* Returns when there is more to do. */
static uint64_t work(struct ptrace_sampler *engine, struct batch *batch)
{
    uint64_t next = ptrace_scheduler_work(engine->scheduler, batch);
    if (!ptrace_scheduler_is_waiting(engine->scheduler))
        return next;
    if (engine->spins_to_skip > 0) {
        engine->spins_to_skip--;
        return next;
    }
    for (uint64_t end = clock_now() + SPIN_TIME;
         ptrace_scheduler_is_waiting(engine->scheduler) && clock_now() < end;)
        next = ptrace_scheduler_work(engine->scheduler, batch);
    engine->spins_to_skip = ptrace_scheduler_is_waiting(engine->scheduler) ? SPINS_SKIPPED : 0;
    return next;
}

/* Returns when the next one is due. */
static uint64_t scan_processes(struct ptrace_sampler *engine, struct batch *batch)
{
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    uint64_t last_start = ptrace_scheduler_scan(engine->scheduler, batch);
    uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    hand_over(engine, batch);
    if (clock_now() < last_start + YOUTH)
        return clock_now() + MAX(YOUNG_SCAN_INTERVAL, 3 * cost);
    return clock_now() + CLAMP(SCAN_REST * cost, SCAN_INTERVAL, 5 * SCAN_INTERVAL + cost);
}

static void *run(void *context)
{
    struct ptrace_sampler *engine = context;
    struct batch *batch = batch_create();
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &stops, NULL);
    low_latency_thread();
    for (uint64_t next_scan = 0; !engine->is_stopping;) {
        ptrace_scheduler_set_paused(engine->scheduler, engine->is_paused, batch);
        if (clock_now() >= next_scan)
            next_scan = scan_processes(engine, batch);
        uint64_t next_work = work(engine, batch);
        await_stop_or(MIN(next_work, next_scan), &stops);
    }
    ptrace_scheduler_set_paused(engine->scheduler, true, batch);
    for (uint64_t end = clock_now() + FAREWELL_TIME;
         ptrace_scheduler_is_waiting(engine->scheduler) && clock_now() < end;)
        await_stop_or(
            MIN(ptrace_scheduler_work(engine->scheduler, batch), clock_now() + MILLISECOND),
            &stops);
    scan_processes(engine, batch);
    batch_destroy(batch);
    engine->has_stopped = true;
    return NULL;
}

static void stop(struct ptrace_sampler *engine)
{
    if (!engine->thread)
        return;
    engine->is_stopping = true;
    for (; !engine->has_stopped; g_usleep(MILLISECOND / MICROSECOND))
        ptrace_scheduler_rescue(engine->scheduler);
    g_thread_join(g_steal_pointer(&engine->thread));
}

static void collect(struct sampler *sampler, struct batch *batch, bool is_last)
{
    struct ptrace_sampler *engine = (struct ptrace_sampler *)sampler;
    if (is_last)
        stop(engine);
    AUTO_LOCK(&engine->lock);
    while (!engine->ready->time)
        if (!g_cond_wait_until(&engine->has_news, &engine->lock,
                               g_get_monotonic_time() + STUCK_TIME / MICROSECOND))
            ptrace_scheduler_rescue(engine->scheduler);
    batch_swap(batch, engine->ready);
    engine->ready->time = 0;
}

static void set_paused(struct sampler *sampler, bool is_paused)
{
    ((struct ptrace_sampler *)sampler)->is_paused = is_paused;
}

static void destroy(struct sampler *sampler)
{
    struct ptrace_sampler *engine = (struct ptrace_sampler *)sampler;
    stop(engine);
    ptrace_scheduler_destroy(engine->scheduler);
    batch_destroy(engine->ready);
    g_mutex_clear(&engine->lock);
    g_cond_clear(&engine->has_news);
    g_free(engine);
}

static bool check(const struct sampler_options *options, GError **error)
{
    if (options->counters)
        return error_set_code(error, ERROR_USAGE,
                              "-e needs perf events, so it cannot go with --engine ptrace");
    if (options->hz > HIGHEST_HZ)
        return error_set_code(error, ERROR_USAGE, "cannot sample at %s Hz; -F takes %s at most",
                              TEXT_COUNT(options->hz), TEXT_COUNT(HIGHEST_HZ));
    for (size_t i = 0; !options->is_for_news && i < options->pids->len; i++)
        if (!ptrace_check_permission(g_array_index(options->pids, pid_t, i), error))
            return false;
    return true;
}

struct sampler *ptrace_sampler_create(const struct sampler_options *options, GError **error)
{
    static const struct sampler_engine table = {"ptrace", collect, set_paused, .destroy = destroy};
    if (!check(options, error))
        return NULL;
    struct ptrace_sampler *engine = g_new0(struct ptrace_sampler, 1);
    engine->sampler.engine = &table;
    engine->sampler.largest_copy = LARGEST_COPY;
    engine->sampler.samples_time = engine->sampler.is_weighted = engine->sampler.needs_sigchld =
        true;
    engine->scheduler = ptrace_scheduler_create(&engine->sampler, options);
    engine->is_paused = options->is_paused;
    engine->ready = batch_create();
    g_mutex_init(&engine->lock);
    g_cond_init(&engine->has_news);
    engine->thread = g_thread_new("trace", run, engine);
    return &engine->sampler;
}
