/*
 * Wall-clock sampling, around either engine. The engine samples threads that run and tells us which
 * threads there are. A thread of our own polls each of them for its time off the CPU.
 */
#include "base/clock.h"
#include "base/containers/each.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/low_latency.h"
#include "sampler/ptrace/refusal.h"
#include "sampler/sampler.h"
#include "sampler/timer_queue.h"
#include "sampler/wall/offcpu_account.h"
#include "target/target.h"

#define SHORTEST_INTERVAL (500 * MICROSECOND)
#define LONGEST_INTERVAL (250 * MILLISECOND)
/* After looking for this long, we let the other threads have the lock. */
#define LONGEST_ROUND MILLISECOND

enum {
    BLOCKED_COPY = 128 << 10
};

struct polled_thread {
    struct timer timer;
    struct offcpu_account account;
};

struct wall_sampler {
    struct sampler sampler;
    struct sampler_engine table;
    struct sampler *engine;
    struct deep_threads *deep_threads;
    uint64_t period;
    GThread *thread;

    GMutex lock; /* for the rest */
    GCond changed;
    GHashTable *threads;
    GSequence *timers;
    struct batch *pending;
    uint64_t resume_time;
    bool is_paused, is_stopping;
};

static void free_polled(void *pointer)
{
    struct polled_thread *polled = pointer;
    timer_queue_cancel(&polled->timer);
    task_clear(&polled->account.task);
    g_free(polled);
}

static void watch(struct wall_sampler *wall, pid_t pid, pid_t tid, uint64_t birth)
{
    struct polled_thread *polled = g_new(struct polled_thread, 1);
    *polled = (struct polled_thread){.account = {.period = wall->period,
                                                 .copy_size = BLOCKED_COPY,
                                                 .deep_threads = wall->deep_threads}};
    task_init(&polled->account.task, pid, tid);
    offcpu_account_start(&polled->account, birth >= wall->resume_time ? birth : 0);
    g_hash_table_insert(wall->threads, GINT_TO_POINTER(tid), polled);
    timer_queue_set(wall->timers, &polled->timer, clock_now());
    g_cond_signal(&wall->changed);
}

static void poll_thread(struct wall_sampler *wall, struct polled_thread *polled)
{
    struct offcpu_account *account = &polled->account;
    if (!offcpu_account_poll(account, wall->pending))
        return;
    uint64_t idle_time = account->last_poll - account->last_change;
    uint64_t shortest = CLAMP(wall->period, SHORTEST_INTERVAL, LONGEST_INTERVAL);
    /* Polls at an even pace could keep step with the program's own timers. */
    shortest *= g_random_double_range(0.75, 1.25);
    timer_queue_set(
        wall->timers, &polled->timer,
        timer_queue_after_idling(account->last_poll, idle_time, shortest, LONGEST_INTERVAL));
}

static void *run(void *context)
{
    struct wall_sampler *wall = context;
    low_latency_thread();
    AUTO_LOCK(&wall->lock);
    while (!wall->is_stopping) {
        uint64_t began = clock_now(), now = began;
        for (struct polled_thread *polled;
             !wall->is_paused && now < began + LONGEST_ROUND &&
             (polled = timer_queue_take(wall->timers, began + SHORTEST_INTERVAL / 2));
             now = clock_now())
            poll_thread(wall, polled);
        uint64_t next = wall->is_paused ? UINT64_MAX : timer_queue_next(wall->timers);
        uint64_t rest = MIN(now - began, LONGEST_ROUND);
        g_cond_wait_until(&wall->changed, &wall->lock,
                          CLAMP(next, now + rest, now + SECOND) / MICROSECOND);
    }
    return NULL;
}

static void switch_sheet(G_GNUC_UNUSED void *tid, void *value, void *context)
{
    struct wall_sampler *wall = context;
    struct polled_thread *polled = value;
    if (wall->is_paused) {
        offcpu_account_poll(&polled->account, wall->pending);
    } else {
        offcpu_account_start(&polled->account, 0);
        timer_queue_set(wall->timers, &polled->timer, clock_now());
    }
}

static void set_paused(struct sampler *sampler, bool is_paused)
{
    struct wall_sampler *wall = (struct wall_sampler *)sampler;
    wall->engine->engine->set_paused(wall->engine, is_paused);
    AUTO_LOCK(&wall->lock);
    if (wall->is_paused == is_paused)
        return;
    wall->is_paused = is_paused;
    wall->resume_time = clock_now();
    g_hash_table_foreach(wall->threads, switch_sheet, wall);
    g_cond_signal(&wall->changed);
}

static void follow(struct wall_sampler *wall, const struct event *event)
{
    if (event->type == EVENT_FORK || event->type == EVENT_EXEC)
        watch(wall, event->pid, event->tid, event->type == EVENT_FORK ? event->time : 0);
    if (event->type != EVENT_EXIT)
        return;
    struct polled_thread *polled = g_hash_table_lookup(wall->threads, GINT_TO_POINTER(event->tid));
    if (polled && !wall->is_paused)
        offcpu_account_close(&polled->account, event->time, wall->pending);
    g_hash_table_remove(wall->threads, GINT_TO_POINTER(event->tid));
}

static void collect(struct sampler *sampler, struct batch *batch, bool is_last)
{
    struct wall_sampler *wall = (struct wall_sampler *)sampler;
    if (is_last)
        set_paused(sampler, true);
    stack_usage_add(&wall->engine->usage, stack_usage_take(&sampler->usage));
    uint64_t due = atomic_exchange(&sampler->totals_due, 0);
    if (due)
        wall->engine->totals_due = due;
    wall->engine->engine->collect(wall->engine, batch, is_last);

    AUTO_LOCK(&wall->lock);
    for (size_t i = 0; i < batch->events->len; i++)
        follow(wall, batch_event(batch, i));
    /* A later stack waits for the news of the code that it may be in. */
    batch_move(batch, wall->pending, batch->time);
    batch_sort(batch);
}

static struct perf_breakpoint *break_at(struct sampler *sampler, pid_t pid, uint64_t address,
                                        GError **error)
{
    struct sampler *engine = ((struct wall_sampler *)sampler)->engine;
    return engine->engine->break_at(engine, pid, address, error);
}

static void destroy(struct sampler *sampler)
{
    struct wall_sampler *wall = (struct wall_sampler *)sampler;
    g_mutex_lock(&wall->lock);
    wall->is_stopping = true;
    g_cond_signal(&wall->changed);
    g_mutex_unlock(&wall->lock);
    g_thread_join(wall->thread);
    sampler_destroy(wall->engine);
    g_hash_table_unref(wall->threads);
    g_sequence_free(wall->timers);
    batch_destroy(wall->pending);
    g_mutex_clear(&wall->lock);
    g_cond_clear(&wall->changed);
    g_free(wall);
}

bool wall_sampler_check(pid_t pid, GError **error)
{
    if (!g_file_test("/proc/self/schedstat", G_FILE_TEST_EXISTS) ||
        !g_file_test("/proc/self/syscall", G_FILE_TEST_EXISTS))
        return error_set(error,
                         "--wall needs /proc/PID/schedstat and /proc/PID/syscall, which this "
                         "kernel lacks; use one with CONFIG_SCHED_INFO");
    return ptrace_check_reading(pid, error) ||
           error_prefix(error, "--wall cannot see blocked threads");
}

struct sampler *wall_sampler_create(struct sampler *engine, const struct sampler_options *options,
                                    GError **error)
{
    FOR_EACH_IN (options->pids, pid_t, pid) {
        if (!wall_sampler_check(*pid, error)) {
            sampler_destroy(engine);
            return NULL;
        }
    }
    struct wall_sampler *wall = g_new(struct wall_sampler, 1);
    *wall = (struct wall_sampler){
        .sampler = {.samples_kernel = engine->samples_kernel,
                    .misses_kernel = engine->misses_kernel,
                    .samples_time = engine->samples_time,
                    .has_small_rings = engine->has_small_rings,
                    .is_weighted = engine->is_weighted,
                    .needs_sigchld = engine->needs_sigchld,
                    .largest_copy = engine->largest_copy},
        .table = {engine->engine->name, collect, set_paused, destroy, .break_at = break_at},
        .engine = engine,
        .deep_threads = options->deep_threads,
        .period = SECOND / options->hz,
        .threads = g_hash_table_new_full(NULL, NULL, NULL, free_polled),
        .timers = g_sequence_new(NULL),
        .pending = batch_create(),
        .is_paused = options->is_paused,
    };
    wall->sampler.engine = &wall->table;
    g_mutex_init(&wall->lock);
    g_cond_init(&wall->changed);
    FOR_EACH_IN (options->pids, pid_t, pid) {
        g_autoptr(GArray) tids = target_threads(*pid);
        for (size_t i = 0; !options->awaits_exec && i < tids->len; i++)
            watch(wall, *pid, g_array_index(tids, pid_t, i), 0);
    }
    wall->thread = g_thread_new("watch", run, wall);
    return &wall->sampler;
}
