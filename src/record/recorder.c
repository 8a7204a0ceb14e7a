#include "record/recorder.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "base/containers/each.h"
#include "base/error.h"
#include "base/lock.h"
#include "record/target_set.h"
#include "record/unwind/stream_samples.h"
#include "record/unwind/totals.h"
#include "record/unwind/unwind_stage.h"
#include "sampler/collector.h"
#include "sampler/ptrace/refusal.h"

#define TOTALS_INTERVAL (200 * MILLISECOND)

enum {
    LEAST_ADDRESSES = 80 << 20
};

struct recorder {
    struct recorder_options options;
    struct target_set targets;
    uint64_t start_time;
    struct runtime_host *host;
    struct deep_threads *deep_threads;
    struct lock_watcher *locks; /* may be NULL */
    struct sampler *sampler;
    char *notice;
    struct region_filter *regions;
    struct collector *collector;
    GThread *thread;

    /* The unwinding thread's, while it runs. */
    struct unwind_stage unwind_stage;
    struct kernel_time kernel_time;
    uint64_t next_totals;
    GPtrArray *warnings;

    GMutex lock;
    struct recorder_status status;
};

static bool takes_samples(const struct recorder *recorder)
{
    for (const struct sink *sink = recorder->options.sinks; sink->type; sink++)
        if (sink->type->sample)
            return true;
    return false;
}

static void on_load(void *context, struct runtime_process *process, struct code *code, bool is_late)
{
    struct recorder *recorder = context;
    if (recorder->options.runtimes.wants_all_code)
        code_complete(code, target_memory(&process->target));
    SINKS_CALL(recorder->options.sinks, load, process, code, is_late);
}

static void on_unload(void *context, struct code *code, uint64_t time)
{
    struct recorder *recorder = context;
    recorder->sampler->last_churn = time;
    SINKS_CALL(recorder->options.sinks, unload, code, time);
}

static void on_warning(void *context, const char *warning)
{
    struct recorder *recorder = context;
    g_ptr_array_add(recorder->warnings, g_strdup(warning));
    SINKS_CALL(recorder->options.sinks, warn, warning);
}

static void on_region(void *context, bool is_open, uint64_t time)
{
    struct recorder *recorder = context;
    if (recorder->options.follows_regions)
        region_filter_mark_region(recorder->regions, is_open, time);
    else if (takes_samples(recorder) && !recorder->options.is_paused)
        runtime_warn(recorder->host, "the program marks regions of interest, and all of it was "
                                     "recorded; --paused records only those");
}

static void on_marker(void *context, struct runtime_process *process,
                      const struct runtime_marker *marker)
{
    SINKS_CALL(((struct recorder *)context)->options.sinks, mark, process, marker);
}

static void visit_process(void *context, struct runtime_process *process)
{
    SINKS_CALL(((struct recorder *)context)->options.sinks, visit, process);
}

static bool is_paced_by_clock(const struct recorder_options *options)
{
    return !options->counters || counter_is_clock(&options->counters->counters[0]);
}

static struct profile_totals sum_up(struct recorder *recorder, const struct sampler_totals *sampled,
                                    uint64_t time)
{
    bool misses_kernel = recorder->sampler->misses_kernel && is_paced_by_clock(&recorder->options);
    return totals_sum_up(&recorder->unwind_stage, sampled,
                         misses_kernel ? &recorder->kernel_time : NULL,
                         time - MIN(time, recorder->start_time));
}

static void send_totals(struct recorder *recorder, struct profile_totals totals, uint64_t time,
                        bool is_last)
{
    g_mutex_lock(&recorder->lock);
    recorder->status =
        (struct recorder_status){totals, recorder->unwind_stage.counts.samples,
                                 recorder->sampler->engine->name, recorder->unwind_stage.streams};
    g_mutex_unlock(&recorder->lock);

    uint64_t due = UINT64_MAX;
    for (const struct sink *sink = recorder->options.sinks; sink->type; sink++) {
        uint64_t wanted =
            sink->type->sum_up ? sink->type->sum_up(sink->context, &totals, time, is_last) : 0;
        due = wanted ? MIN(due, wanted) : due;
    }
    if (due > time)
        recorder->sampler->totals_due = due;
    recorder->next_totals = MIN(due, time + TOTALS_INTERVAL);
}

static void *unwind_batches(void *context)
{
    struct recorder *recorder = context;
    struct unwind_stage *stage = &recorder->unwind_stage;
    struct sampler_totals sampled = {0};
    uint64_t time = recorder->start_time;
    for (const struct batch *batch; (batch = collector_next(recorder->collector));) {
        unwind_stage_follow(stage, batch);
        sampled = batch->totals;
        time = batch->time;
        if (time >= recorder->next_totals)
            send_totals(recorder, sum_up(recorder, &sampled, time), time, false);
        process_table_visit(&stage->processes, visit_process, recorder);
        SINKS_CALL(recorder->options.sinks, end_round);
    }

    unwind_stage_clear(stage);
    runtime_host_conclude(recorder->host);
    if (stage->streams.options.allocations && !stage->streams.has_met_allocator)
        runtime_warn(recorder->host,
                     "no allocation was sampled, because the command started no JVM; "
                     "if it hands its work to a daemon, attach to that with -p");
    struct profile_totals totals = sum_up(recorder, &sampled, time);
    totals_warn_of_gaps(&totals, recorder->regions, recorder->host);
    totals_warn_of_small_rings(&totals, stage, recorder->host);
    send_totals(recorder, totals, time, true);
    SINKS_CALL(recorder->options.sinks, end_round);
    return NULL;
}

static bool find_targets(struct recorder *recorder, GError **error)
{
    const struct recorder_options *options = &recorder->options;
    if (options->command)
        return target_set_prepare(&recorder->targets, options->command, options->signal_mask,
                                  recorder->host, options->streams.allocations, error);
    FOR_EACH_IN (options->pids, pid_t, pid)
        if (!target_set_find(&recorder->targets, *pid, error))
            return false;
    if (options->takes_children && !options->is_system_wide)
        target_set_add_descendants(&recorder->targets);
    return true;
}

/* Only now, so that the program keeps the limits that it would have had. */
static void raise_limits(void)
{
    const int resources[] = {RLIMIT_NOFILE, RLIMIT_MEMLOCK};
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        struct rlimit limit;
        if (getrlimit(resources[i], &limit) == 0)
            setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
}

static bool check_streams(const struct recorder *recorder, GError **error)
{
    const struct stream_options *streams = &recorder->options.streams;
    if (recorder->options.is_system_wide &&
        (streams->allocations || streams->locks || recorder->options.is_wall ||
         g_strcmp0(recorder->options.engine, "ptrace") == 0))
        return error_set_code(
            error, ERROR_USAGE,
            "-a samples the CPUs by perf events; wall, alloc, lock and ptrace need -p");
    FOR_EACH_IN (recorder->targets.pids, pid_t, pid)
        if ((streams->allocations || streams->locks) && !ptrace_check_reading(*pid, error))
            return error_prefix(error, "cannot sample %s",
                                streams->allocations ? "allocations" : "locks");
    return true;
}

static bool start_sampler(struct recorder *recorder, GError **error)
{
    const struct recorder_options *options = &recorder->options;
    raise_limits();
    recorder->locks = options->streams.locks ? lock_watcher_create(recorder->deep_threads) : NULL;
    /* An attached process is sampled only once we know its code, which may take a while. */
    struct sampler_options sampling = {
        .engine = options->engine,
        .pids = recorder->targets.pids,
        .hz = options->hz,
        .named_count = recorder->targets.named_count,
        .is_system_wide = options->is_system_wide,
        .awaits_exec = options->command,
        .is_paused = options->is_paused || !options->command,
        .is_wall = options->is_wall,
        .is_for_news = !takes_samples(recorder),
        .needs_breakpoints = options->streams.allocations,
        .is_muted = options->is_muted,
        .counters = options->counters,
        .locks = recorder->locks,
        .deep_threads = recorder->deep_threads,
    };
    recorder->sampler = sampler_create(&sampling, &recorder->notice, error);
    if (!recorder->sampler)
        return false;
    recorder->collector = collector_start(recorder->sampler);
    recorder->regions = region_filter_create(recorder->sampler, sampling.is_paused);

    struct unwind_stage *stage = &recorder->unwind_stage;
    *stage = (struct unwind_stage){recorder->sampler,
                                   recorder->deep_threads,
                                   recorder->regions,
                                   options->sinks,
                                   SECOND / options->hz,
                                   .is_wall = options->is_wall,
                                   .streams = stream_set_make(options->streams)};
    unwind_stage_init(stage, recorder->host);
    FOR_EACH_IN (recorder->targets.targets, struct target, target)
        (options->command ? process_table_expect : process_table_adopt)(&stage->processes, target);
    kernel_time_init(&recorder->kernel_time, recorder->targets.pids);
    bool has_begun = options->command || stream_samples_begin(stage, error);
    recorder->start_time = clock_now();
    return has_begun;
}

static void describe_events(const struct counter_set *set, struct sink_header *header)
{
    G_STATIC_ASSERT((int)COUNTER_SET_MAX <= (int)PROFILE_MAX_EVENTS);
    header->event_count = set->count;
    for (size_t i = 0; i < set->count; i++)
        header->events[i] = (struct profile_event){set->counters[i].name,
                                                   .is_clock = counter_is_clock(&set->counters[i])};
    header->events[0].period = set->period;
}

static bool begin_sinks(struct recorder *recorder, GError **error)
{
    const struct recorder_options *options = &recorder->options;
    struct sink_header header = {.start_time = recorder->start_time};
    header.info = (struct profile_info){
        .engine = recorder->sampler->engine->name,
        .architecture = arch_host()->name,
        .start_date = clock_read(CLOCK_REALTIME),
        .requested_hz = is_paced_by_clock(options) && !options->is_muted ? options->hz : 0,
        .has_times = true,
        .has_kernel_stacks = recorder->sampler->samples_kernel,
        .is_wall = options->is_wall,
        .is_weighted = recorder->sampler->is_weighted,
        .focus = options->focus,
    };
    target_set_describe(&recorder->targets, &header.info);
    stream_set_describe(&recorder->unwind_stage.streams, &header);
    if (options->counters)
        describe_events(options->counters, &header);
    for (const struct sink *sink = options->sinks; sink->type; sink++)
        if (sink->type->begin && !sink->type->begin(sink->context, &header, error))
            return false;
    return true;
}

/* Libraries crash when they run out of memory, and by then the program would be running. */
static bool check_memory(GError **error)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) < 0 || limit.rlim_cur >= LEAST_ADDRESSES)
        return true;
    return error_set(error, "recording needs at least %d MiB of memory; raise 'ulimit -v'",
                     LEAST_ADDRESSES >> 20);
}

struct recorder *recorder_start(const struct recorder_options *options, GError **error)
{
    if (!check_memory(error))
        return NULL;
    AUTO(recorder) recorder = g_new0(struct recorder, 1);
    recorder->options = *options;
    recorder->warnings = g_ptr_array_new_with_free_func(g_free);
    recorder->deep_threads = deep_threads_create();
    target_set_init(&recorder->targets);
    g_mutex_init(&recorder->lock);

    struct runtime_listener listener = {on_load,  on_unload, on_warning,
                                        recorder, on_region, on_marker};
    recorder->host = runtime_host_create(&options->runtimes, listener, error);
    if (!recorder->host || !find_targets(recorder, error) || !check_streams(recorder, error) ||
        !start_sampler(recorder, error) || !begin_sinks(recorder, error))
        return NULL;
    recorder->thread = g_thread_new("unwind", unwind_batches, recorder);
    if (!options->command)
        recorder_set_paused(recorder, options->is_paused);
    else if (!launch_release(&recorder->targets.launch, error))
        return NULL;
    return g_steal_pointer(&recorder);
}

const char *recorder_notice(const struct recorder *recorder)
{
    return recorder->notice;
}

bool recorder_needs_sigchld(const struct recorder *recorder)
{
    return recorder->sampler && recorder->sampler->needs_sigchld;
}

bool recorder_may_hold_threads(const struct recorder *recorder)
{
    return recorder_needs_sigchld(recorder) || !deep_threads_is_empty(recorder->deep_threads);
}

void recorder_set_paused(struct recorder *recorder, bool is_paused)
{
    region_filter_set_paused(recorder->regions, is_paused);
}

struct recorder_status recorder_status(struct recorder *recorder)
{
    AUTO_LOCK(&recorder->lock);
    return recorder->status;
}

void recorder_catch_up(struct recorder *recorder, uint64_t deadline)
{
    uint64_t wanted = clock_now() - recorder->start_time + TOTALS_INTERVAL / 2;
    while (recorder_status(recorder).totals.duration < wanted && clock_now() < deadline)
        g_usleep(G_TIME_SPAN_MILLISECOND);
}

pid_t recorder_pid(const struct recorder *recorder)
{
    return recorder->targets.launch.pid;
}

bool recorder_program_has_ended(const struct recorder *recorder, int *status)
{
    return target_set_has_ended(&recorder->targets, status) && !recorder->options.is_system_wide;
}

bool recorder_has_failed(const struct recorder *recorder)
{
    for (const struct sink *sink = recorder->options.sinks; sink->type; sink++)
        if (sink->type->has_failed && sink->type->has_failed(sink->context))
            return true;
    return false;
}

void recorder_finish(struct recorder *recorder)
{
    if (recorder->thread) {
        collector_stop(recorder->collector);
        g_thread_join(g_steal_pointer(&recorder->thread));
    }
    g_clear_pointer(&recorder->collector, collector_destroy);
    unwind_stage_clear(&recorder->unwind_stage);
    g_clear_pointer(&recorder->regions, region_filter_destroy);
    g_clear_pointer(&recorder->sampler, sampler_destroy);
    g_clear_pointer(&recorder->locks, lock_watcher_destroy);
}

const GPtrArray *recorder_warnings(const struct recorder *recorder)
{
    return recorder->warnings;
}

void recorder_destroy(struct recorder *recorder)
{
    recorder_finish(recorder);
    g_free(recorder->notice);
    target_set_clear(&recorder->targets);
    runtime_host_destroy(recorder->host);
    deep_threads_destroy(recorder->deep_threads);
    g_ptr_array_unref(recorder->warnings);
    g_mutex_clear(&recorder->lock);
    g_free(recorder);
}
