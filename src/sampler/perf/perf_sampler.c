/* Sampling by perf events: attaching them to a process, and emptying their rings. */
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/containers/each.h"
#include "base/error.h"
#include "base/files/file.h"
#include "base/lock.h"
#include "base/text.h"
#include "sampler/perf/attach.h"
#include "sampler/perf/breakpoint.h"
#include "sampler/perf/cadence.h"
#include "sampler/perf/capture/capture.h"
#include "sampler/perf/count_deltas.h"
#include "sampler/perf/cpu_list.h"
#include "sampler/perf/events.h"
#include "sampler/perf/isolation.h"
#include "sampler/perf/refusal.h"
#include "sampler/perf/translate.h"
#include "sampler/sampler.h"
#include "target/target.h"

#define COUNT_INTERVAL (500 * MILLISECOND)
/* How long a ring should last, and must, when every sample is of the largest size. */
#define RING_TIME_WANTED (16 * MILLISECOND)
#define RING_TIME_NEEDED (3500 * MICROSECOND)

enum {
    LARGEST_COPY = 65528,
    LARGEST_RING = 8 << 20,
    ALL_RINGS_LIMIT = 128 << 20,
    EVENT_BUDGET = 2048, /* beyond it, levels are given up */
    BURST_HZ = 8192,
    MANY_THREADS = 100,
    WAKEUPS = 8, /* as a ring fills */
    WAKEUPS_AT_LOW_RATE = 3,
    LOW_RATE = 2000,
    TIMER_LIMIT = 100000, /* Hz */
};

struct perf_sampler {
    struct sampler sampler;

    GArray *rings;
    GArray *polls; /* the rings, and `wake_fd` */
    int wake_fd;
    GArray *pids;
    size_t thread_count;              /* at the start */
    struct perf_isolation *isolation; /* may be NULL */
    struct count_deltas *deltas;      /* NULL unless the user named events */
    struct batch *early;              /* what was read ahead of the next batch, or NULL */
    struct sampler_totals totals;
    uint64_t lost_samples; /* by the events' own count; the rings count all kinds of record */
    uint64_t next_count;
    struct cadence cadence;
    bool has_new_cpu, has_breakpoints;

    GMutex lock; /* for the rest */
    struct perf_events events;
    struct perf_capture *capture; /* may be NULL */
    /* A thread being made may have missed a switch. Its birth shows within these batches. */
    uint64_t last_switch;
    unsigned unsettled_batches;
};

static struct perf_ring *ring_of(const struct perf_sampler *perf, size_t index)
{
    return &g_array_index(perf->rings, struct perf_ring, index);
}

struct reading {
    struct perf_sampler *perf;
    struct batch *batch;
};

static void take_record(void *context, const struct perf_record *record)
{
    const struct reading *reading = context;
    perf_translate(record, &reading->perf->events.group.members[0], reading->batch,
                   &reading->perf->totals);
}

static void read_rings(struct perf_sampler *perf, struct batch *batch)
{
    batch->time = clock_now();
    FOR_EACH_IN (perf->rings, struct perf_ring, ring)
        perf_ring_read(ring, batch->time, take_record, &(struct reading){perf, batch});
}

static void note_switch(struct perf_sampler *perf)
{
    perf->last_switch = clock_now();
    perf->unsettled_batches = 2;
}

static void wake(struct sampler *sampler)
{
    eventfd_write(((struct perf_sampler *)sampler)->wake_fd, 1);
}

static void set_paused(struct sampler *sampler, bool is_paused)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    AUTO_LOCK(&perf->lock);
    perf->events.is_paused = is_paused;
    perf_events_switch(&perf->events);
    if (perf->capture)
        perf_capture_set_paused(perf->capture, is_paused);
    note_switch(perf);
    wake(sampler);
}

/* The meter counts on every CPU, so the time on a new one shows as unsampled. */
static void warn_of_new_cpu(struct perf_sampler *perf, struct batch *batch)
{
    g_autoptr(GArray) cpus = cpu_list_online(perf->pids);
    int cpu = perf_rings_missing_cpu(perf->rings, cpus);
    if (cpu < 0 || perf->has_new_cpu)
        return;
    g_autofree char *warning = g_strdup_printf(
        "CPU %d came online during the recording and has no samples; record again", cpu);
    batch_put(batch, (struct event){EVENT_WARNING, .time = batch->time}, warning);
    perf->has_new_cpu = true;
}

static void count(struct perf_sampler *perf)
{
    uint64_t began = clock_now();
    struct sampler_totals counted = perf_events_count(&perf->events);
    perf->totals.cpu_time = counted.cpu_time;
    /* A group cannot be read while a thread that has inherited half of it is being made. */
    perf->totals.counted_time = MAX(perf->totals.counted_time, counted.counted_time);
    perf->lost_samples = MAX(perf->lost_samples, counted.lost);
    perf->next_count = began + MAX(COUNT_INTERVAL, 500 * (clock_now() - began));
}

static bool has_births(const struct batch *batch)
{
    for (size_t i = 0; i < batch->events->len; i++)
        if (batch_event(batch, i)->type == EVENT_FORK)
            return true;
    return false;
}

static void adjust(struct perf_sampler *perf, const struct batch *batch, bool is_losing)
{
    if (perf->unsettled_batches > 0) {
        perf->unsettled_batches -= batch->time > perf->last_switch;
        if (has_births(batch))
            perf_events_switch(&perf->events);
    }
    struct stack_copy_policy *copy_policy = &perf->events.copy_policy;
    unsigned level = copy_policy->level;
    stack_copy_policy_update(copy_policy, stack_usage_take(&perf->sampler.usage), is_losing);
    if (cadence_is_idle(&perf->cadence, batch->time) && !perf->cadence.is_crowded)
        stack_copy_policy_reset(copy_policy);
    if (level != copy_policy->level) {
        perf->events.left_level = level;
        perf->events.handover_time = 0;
        perf_events_switch(&perf->events);
        note_switch(perf);
    }
}

static void read_early(void *context)
{
    struct perf_sampler *perf = context;
    perf->early = perf->early ?: batch_create();
    read_rings(perf, perf->early);
}

/* To visit the events of thousands of threads takes longer than the rings last. */
static void tend_events(struct perf_sampler *perf, const struct batch *batch, bool is_losing)
{
    perf_fd_pool_set_idle_work(perf->events.pool, (struct perf_idle_work){read_early, perf});
    if (batch->time >= perf->next_count)
        count(perf);
    adjust(perf, batch, is_losing);
    perf_fd_pool_set_idle_work(perf->events.pool, (struct perf_idle_work){0});
}

static void await_samples(struct perf_sampler *perf)
{
    g_mutex_lock(&perf->lock);
    const struct stack_copy_policy *policy = &perf->events.copy_policy;
    struct cadence_needs needs = {
        perf->events.is_paused || perf->unsettled_batches > 0, perf->sampler.last_churn,
        ring_of(perf, 0)->size / policy->sizes[policy->level] * perf->cadence.period};
    g_mutex_unlock(&perf->lock);
    poll((struct pollfd *)perf->polls->data, perf->polls->len,
         cadence_interval(&perf->cadence, needs, clock_now()) / MILLISECOND);
    if (g_array_index(perf->polls, struct pollfd, perf->rings->len).revents)
        eventfd_read(perf->wake_fd, &(eventfd_t){0});
}

static void set_totals(const struct perf_sampler *perf, struct batch *batch, bool is_last)
{
    batch->totals = perf->totals;
    if (perf->events.group.members[0].read_format & PERF_FORMAT_LOST)
        batch->totals.lost = perf->lost_samples;
    if (is_last && perf->totals.lost > batch->totals.lost && !perf->has_breakpoints)
        batch_put(batch, (struct event){EVENT_WARNING, .time = batch->time},
                  "full buffers also lost news of threads or mappings, so some may lack their "
                  "names; lower -F, or raise 'ulimit -l'");
    batch->totals.lost += perf->capture ? perf_capture_lost(perf->capture) : 0;
}

static void collect(struct sampler *sampler, struct batch *batch, bool is_last)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    if (perf->early) {
        batch_swap(batch, perf->early);
        g_clear_pointer(&perf->early, batch_destroy);
    }
    if (is_last)
        set_paused(sampler, true);
    else
        await_samples(perf);
    if (perf->capture)
        perf_capture_gather(perf->capture, is_last);
    uint64_t lost = perf->totals.lost;
    read_rings(perf, batch);
    batch_sort(batch);
    if (perf->deltas)
        count_deltas_apply(perf->deltas, batch);
    if (perf->isolation)
        perf_isolation_follow(perf->isolation, batch);
    cadence_follow(&perf->cadence, batch);
    if (is_last || batch->time >= perf->next_count)
        warn_of_new_cpu(perf, batch);

    AUTO_LOCK(&perf->lock);
    perf_events_drop_duplicates(&perf->events, batch);
    perf_events_follow(&perf->events, batch);
    /* The usual copy of a deep stack is not used, so it need not be large. */
    if (perf->capture)
        stack_usage_add(&sampler->usage,
                        (struct stack_usage){.walks = perf_capture_merge(perf->capture, batch)});
    uint64_t due = sampler->totals_due;
    if (due && batch->time >= due && atomic_compare_exchange_strong(&sampler->totals_due, &due, 0))
        perf->next_count = 0;
    if (is_last)
        count(perf);
    else
        tend_events(perf, batch, perf->totals.lost > lost);
    set_totals(perf, batch, is_last);
}

static struct perf_breakpoint *break_at(struct sampler *sampler, pid_t pid, uint64_t address,
                                        GError **error)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    return perf_breakpoint_open((struct perf_breakpoint_request){&perf->events.group, perf->rings,
                                                                 sampler->largest_copy, pid,
                                                                 address},
                                error);
}

static void destroy(struct sampler *sampler)
{
    struct perf_sampler *perf = (struct perf_sampler *)sampler;
    g_clear_pointer(&perf->capture, perf_capture_destroy);
    perf_events_clear(&perf->events);
    g_array_unref(perf->pids);
    file_close(&perf->wake_fd);
    g_clear_pointer(&perf->isolation, perf_isolation_destroy);
    g_clear_pointer(&perf->deltas, count_deltas_destroy);
    g_clear_pointer(&perf->rings, g_array_unref);
    g_clear_pointer(&perf->polls, g_array_unref);
    g_clear_pointer(&perf->early, batch_destroy);
    g_mutex_clear(&perf->lock);
    g_free(perf);
}

static bool create_rings(struct perf_sampler *perf, const struct sampler_options *options,
                         GError **error)
{
    /* An event that is no clock may come much faster than the rate. */
    uint64_t hz =
        options->counters || options->needs_breakpoints ? MAX(options->hz, BURST_HZ) : options->hz;
    size_t wanted = (size_t)1 << g_bit_storage(LARGEST_COPY * (hz * RING_TIME_WANTED / SECOND + 8));
    g_autoptr(GArray) cpus = cpu_list_online(options->pids);
    while (wanted > LARGEST_RING || wanted * cpus->len > ALL_RINGS_LIMIT)
        wanted /= 2;
    /* To wake us, the kernel visits every event on the ring, on the program's time. */
    perf->cadence = (struct cadence){SECOND / hz, options->is_wall,
                                     .is_crowded = perf->thread_count > MANY_THREADS};
    perf->next_count =
        clock_now() + perf->thread_count * (10 * MILLISECOND); /* it takes a read for each */
    /* These come first, since the others take all the locked memory that they can. */
    if (!options->is_for_news)
        perf->capture = perf_capture_create(cpus, &perf->events.group, &perf->sampler, options);
    unsigned wakeups = hz <= LOW_RATE ? WAKEUPS_AT_LOW_RATE : WAKEUPS;
    perf->rings = perf_rings_create(cpus, wanted, perf->cadence.is_crowded ? 0 : wakeups, error);
    if (!perf->rings)
        return false;
    perf->polls = g_array_new(false, false, sizeof(struct pollfd));
    for (size_t i = 0; i < perf->rings->len; i++)
        g_array_append_vals(perf->polls, &(struct pollfd){ring_of(perf, i)->fd, .events = POLLIN},
                            1);

    g_array_append_vals(perf->polls, &(struct pollfd){perf->wake_fd, .events = POLLIN}, 1);
    size_t room = ring_of(perf, 0)->size / MAX(options->hz * RING_TIME_NEEDED / SECOND, 4);
    perf->sampler.largest_copy = CLAMP(room & ~(size_t)1023, 1024, LARGEST_COPY);
    return true;
}

static void plan_events(struct perf_sampler *perf, const struct sampler_options *options)
{
    struct perf_events *events = &perf->events;
    const struct perf_event_attr *leader = &events->group.members[0];
    perf->sampler.samples_kernel = !leader->exclude_kernel;
    perf->sampler.misses_kernel = leader->exclude_kernel;
    perf->sampler.samples_time =
        !options->counters || counter_is_clock(&options->counters->counters[0]);
    perf->sampler.has_small_rings = perf->sampler.largest_copy < LARGEST_COPY / 2;
    /* The kernel does not swap a group that is read with each sample. */
    if (events->group.count == 1 && !options->is_for_news && !options->is_system_wide)
        perf->isolation = perf_isolation_create(&events->group);
    perf->deltas = options->counters ? count_deltas_create(options->counters) : NULL;
    if (events->group.is_partial)
        batch_put(perf->early, (struct event){.type = EVENT_WARNING},
                  "only one kind of this processor's cores has these events; keep the program on "
                  "those with taskset, or use generic events such as cycles");

    size_t levels =
        EVENT_BUDGET / (MAX(perf->thread_count, 1) * perf->rings->len * events->group.count);
    stack_copy_policy_init(&events->copy_policy, perf->sampler.largest_copy,
                           leader->inherit ? MAX(levels, 2) : 1, options->hz);
    /* Large copies fill the ring often, and with many events on it that is dear. */
    if (perf->cadence.is_crowded)
        events->copy_policy.level = events->left_level =
            stack_copy_policy_level_for(&events->copy_policy, perf->sampler.largest_copy / 8);
    events->rings = perf->rings;
    events->is_paused = options->is_paused;
    events->has_counters = options->counters;
    perf_events_init(events);
}

static bool open_threads(struct perf_sampler *perf, const struct sampler_options *options,
                         GError **error)
{
    int refusal = options->is_system_wide ? perf_events_open_thread(&perf->events, -1, false) : 0;
    if (refusal == EACCES || refusal == EPERM)
        return error_set_code(
            error, ERROR_PERMISSION,
            "-a needs root, CAP_PERFMON or kernel.perf_event_paranoid=0; as a plain "
            "user, name your processes with -p");
    if (refusal)
        return perf_refusal_explain(refusal, error);
    FOR_EACH_IN (options->pids, pid_t, pid) {
        bool is_named = pid < &g_array_index(options->pids, pid_t, options->named_count);
        int failure = options->awaits_exec ? perf_events_open_thread(&perf->events, *pid, true) : 0;
        if (failure)
            return perf_refusal_explain(failure, error);
        if (!options->awaits_exec &&
            !perf_attach_threads(
                &(struct perf_attach){&perf->events, *pid, perf->early, read_early, perf},
                is_named ? error : NULL) &&
            is_named)
            return false;
    }
    return true;
}

uint32_t sampler_highest_rate(void)
{
    return MIN(file_read_number("/proc/sys/kernel/perf_event_max_sample_rate", TIMER_LIMIT),
               TIMER_LIMIT);
}

static bool check_rate(uint32_t hz, GError **error)
{
    return hz <= sampler_highest_rate() ||
           error_set_code(error, ERROR_USAGE,
                          "cannot sample at %s Hz, because the kernel's limit is %s; lower -F%s",
                          TEXT_COUNT(hz), TEXT_COUNT(sampler_highest_rate()),
                          hz <= TIMER_LIMIT ? ", or raise kernel.perf_event_max_sample_rate" : "");
}

struct sampler *perf_sampler_create(const struct sampler_options *options, GError **error)
{
    static const struct sampler_engine engine = {"perf",  collect, set_paused,
                                                 destroy, wake,    break_at};
    struct perf_sampler *perf = g_new0(struct perf_sampler, 1);
    AUTO(sampler) sampler = &perf->sampler;
    sampler->engine = &engine;
    perf->pids = g_array_copy((GArray *)options->pids);
    FOR_EACH_IN (perf->pids, pid_t, pid) {
        g_autoptr(GArray) threads = target_threads(*pid);
        perf->thread_count += threads->len;
    }
    g_mutex_init(&perf->lock);
    perf->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    perf->early = batch_create();
    if (!perf_group_init(&perf->events.group, options->counters, options->hz, error) ||
        !check_rate(options->hz, error) || !create_rings(perf, options, error))
        return NULL;
    perf->has_breakpoints = options->needs_breakpoints;
    if (perf->has_breakpoints && !perf_breakpoint_check(&perf->events.group, error)) {
        error_prefix(error, "cannot sample allocations");
        return NULL;
    }
    plan_events(perf, options);
    if (options->is_system_wide)
        perf_events_widen(&perf->events);
    if (!open_threads(perf, options, error))
        return NULL;
    if (!options->awaits_exec)
        set_paused(sampler, options->is_paused);
    return g_steal_pointer(&sampler);
}
