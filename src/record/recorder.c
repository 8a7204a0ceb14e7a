#include "record/recorder.h"

#include <stdatomic.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/thread.h"
#include "record/recorded_program.h"
#include "record/unwind/file_rotation.h"
#include "record/unwind/totals.h"
#include "record/unwind/unwind_stage.h"
#include "record/write/write_stage.h"
#include "sampler/collector.h"

#define SEND_INTERVAL (100 * MILLISECOND)

enum {
    FULL_WRITE_BATCH = 1 << 14
};

struct recorder {
    struct recorder_options options;
    struct recorded_program program;
    uint64_t start_time;
    struct runtime_host *host;
    struct sampler *sampler;
    char *notice;
    struct region_filter *regions;
    struct collector *collector;
    struct write_stage *write_stage;
    GThread *thread;
    atomic_bool has_begun; /* the first file is in place, so a series may move on from it */

    /* The unwinding thread's, while it runs. */
    struct unwind_stage unwind_stage;
    struct file_rotation *rotation; /* NULL unless there is a series */
    struct kernel_time kernel_time;
    GPtrArray *warnings;

    GMutex lock;
    struct recorder_status status;
};

static void on_load(void *context, struct runtime_process *process, struct code *code, bool is_late)
{
    struct recorder *recorder = context;
    struct item item = {ITEM_LOAD, process->target.pid, image_retain(code), .is_late = is_late,
                        .user = process->target.uid};
    if (is_late || recorder->options.runtimes.wants_all_code) {
        code_complete(code, target_memory(&process->target));
        item.mappings = address_space_share_mappings(&process->space);
    }
    if (recorder->options.on_code)
        recorder->options.on_code(recorder->options.context, process, code);
    write_batch_add(recorder->unwind_stage.write_batch, &item);
}

static void on_unload(void *context, struct code *code, uint64_t time)
{
    struct recorder *recorder = context;
    write_batch_add(recorder->unwind_stage.write_batch,
                    &(struct item){ITEM_UNLOAD, .image = image_retain(code), .unload_time = time});
}

static void on_warning(void *context, const char *warning)
{
    struct recorder *recorder = context;
    g_ptr_array_add(recorder->warnings, g_strdup(warning));
    write_batch_add(recorder->unwind_stage.write_batch,
                    &(struct item){ITEM_WARNING, .text = g_strdup(warning)});
}

static void on_region(void *context, bool is_open, uint64_t time)
{
    struct recorder *recorder = context;
    if (recorder->options.follows_regions)
        region_filter_mark_region(recorder->regions, is_open, time);
    else if (recorder->options.output && !recorder->options.is_paused)
        runtime_warn(recorder->host, "the program marks regions of interest, and all of it was "
                                     "recorded; --paused records only those");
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

static void send_write_batch(struct recorder *recorder, struct profile_totals totals, bool is_last)
{
    const struct unwind_stage_counts *counts = &recorder->unwind_stage.counts;
    g_mutex_lock(&recorder->lock);
    recorder->status = (struct recorder_status){totals, counts->samples,
                                                .engine = recorder->sampler->engine->name};
    g_mutex_unlock(&recorder->lock);

    struct write_batch *write_batch = recorder->unwind_stage.write_batch;
    recorder->unwind_stage.write_batch = write_batch_create();
    write_batch->totals = totals;
    write_batch->is_last = is_last;
    if (recorder->rotation)
        file_rotation_note(recorder->rotation, write_batch);
    if (recorder->write_stage)
        write_stage_send(recorder->write_stage, write_batch);
    else
        write_batch_destroy(write_batch);
}

static void *unwind_batches(void *context)
{
    struct recorder *recorder = context;
    struct unwind_stage *unwind_stage = &recorder->unwind_stage;
    struct sampler_totals totals = {0};
    uint64_t time = recorder->start_time, next_send = time + SEND_INTERVAL;
    for (bool has_ended = false; !has_ended;) {
        const struct batch *batch = collector_next(
            recorder->collector, unwind_stage_poll_deep_threads(unwind_stage), &has_ended);
        if (!batch)
            continue;
        unwind_stage_follow(unwind_stage, batch);
        if (recorder->options.on_batch)
            recorder->options.on_batch(recorder->options.context);
        if (recorder->options.on_process)
            process_table_visit(&unwind_stage->processes, recorder->options.on_process,
                                recorder->options.context);
        totals = batch->totals;
        time = batch->time;
        bool is_cut = recorder->rotation && recorder->has_begun &&
                      file_rotation_is_due(recorder->rotation, time);
        unwind_stage->write_batch->ends_file = is_cut;
        if (is_cut || time >= next_send ||
            unwind_stage->write_batch->items->len >= FULL_WRITE_BATCH) {
            send_write_batch(recorder, sum_up(recorder, &totals, time), false);
            next_send = time + SEND_INTERVAL;
        }
        if (is_cut)
            file_rotation_rotate(recorder->rotation, time);
    }
    unwind_stage_clear(unwind_stage);
    runtime_host_conclude(recorder->host);
    struct profile_totals sums = sum_up(recorder, &totals, time);
    totals_warn_of_gaps(&sums, recorder->regions, recorder->host);
    totals_warn_of_small_rings(&sums, unwind_stage, recorder->host);
    send_write_batch(recorder, sums, true);
    return NULL;
}

static bool prepare_program(struct recorder *recorder, GError **error)
{
    const struct recorder_options *options = &recorder->options;
    return options->command ? recorded_program_prepare(&recorder->program, options->command,
                                                       options->signal_mask, recorder->host, error)
                            : recorded_program_find(&recorder->program, options->pid, error);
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

static bool start_sampler(struct recorder *recorder, GError **error)
{
    const struct recorder_options *options = &recorder->options;
    raise_limits();
    /* An attached process is sampled only once we know its code, which may take a while. */
    struct sampler_options sampling = {
        .engine = options->engine,
        .pid = recorder->program.target.pid,
        .hz = options->hz,
        .awaits_exec = options->command,
        .is_paused = options->is_paused || !options->command,
        .is_wall = options->is_wall,
        .is_for_news = !options->output,
        .counters = options->counters,
    };
    recorder->sampler = sampler_create(&sampling, &recorder->notice, error);
    if (!recorder->sampler)
        return false;
    recorder->collector = collector_start(recorder->sampler);
    recorder->unwind_stage.sampler = recorder->sampler;
    recorder->unwind_stage.regions = recorder->regions =
        region_filter_create(recorder->sampler, sampling.is_paused);
    recorder->unwind_stage.period = SECOND / options->hz;
    unwind_stage_init(&recorder->unwind_stage, recorder->host);
    if (options->command)
        process_table_expect(&recorder->unwind_stage.processes, &recorder->program.target);
    else
        process_table_adopt(&recorder->unwind_stage.processes, &recorder->program.target);
    kernel_time_init(&recorder->kernel_time, recorder->program.target.pid);
    recorder->start_time = clock_now();
    return true;
}

static void describe_events(const struct recorder *recorder, struct write_stage_header *header)
{
    G_STATIC_ASSERT((int)COUNTER_SET_MAX <= (int)PROFILE_MAX_EVENTS);
    const struct counter_set *set = recorder->options.counters;
    header->event_count = set->count;
    for (size_t i = 0; i < set->count; i++)
        header->events[i] = (struct profile_event){set->counters[i].name,
                                                   .is_clock = counter_is_clock(&set->counters[i])};
    header->events[0].period = set->period;
}

static bool start_write_stage(struct recorder *recorder, GError **error)
{
    const struct recorder_options *options = &recorder->options;
    if (!options->output)
        return true;
    g_autofree char *command = recorded_program_command_line(&recorder->program);
    g_autofree char *program = recorded_program_name(&recorder->program);
    g_autofree char *directory = target_link(&recorder->program.target, "cwd");
    struct write_stage_header header = {.start_time = recorder->start_time,
                                        .series = options->series};
    header.info = (struct profile_info){
        .command = command,
        .program = program,
        .directory = directory,
        .engine = recorder->sampler->engine->name,
        .architecture = arch_host()->name,
        .start_date = clock_read(CLOCK_REALTIME),
        .requested_hz = is_paced_by_clock(options) ? options->hz : 0,
        .has_times = true,
        .has_kernel_stacks = recorder->sampler->samples_kernel,
        .is_wall = options->is_wall,
        .is_weighted = recorder->sampler->is_weighted,
        .focus = options->focus,
        .user = recorder->program.target.uid,
    };
    if (options->counters)
        describe_events(recorder, &header);
    recorder->write_stage =
        write_stage_start(options->output->stream, options->output->path, &header, error);
    return recorder->write_stage;
}

struct recorder *recorder_start(const struct recorder_options *options, GError **error)
{
    AUTO(recorder) recorder = g_new0(struct recorder, 1);
    recorder->options = *options;
    recorder->warnings = g_ptr_array_new_with_free_func(g_free);
    recorder->unwind_stage.write_batch = write_batch_create();
    g_mutex_init(&recorder->lock);
    struct runtime_listener listener = {on_load, on_unload, on_warning, recorder, on_region};
    recorder->host = runtime_host_create(&options->runtimes, listener, error);
    if (!recorder->host || !prepare_program(recorder, error) || !start_sampler(recorder, error) ||
        !start_write_stage(recorder, error))
        return NULL;
    if (options->series)
        recorder->rotation = file_rotation_create(options->series, &recorder->unwind_stage,
                                                  recorder->start_time, options->is_wall);
    recorder->thread = thread_start("unwind", unwind_batches, recorder);
    if (!options->command)
        recorder_set_paused(recorder, options->is_paused);
    else if (!launch_release(&recorder->program.launch, error))
        return NULL;
    if (options->output && !output_file_commit(options->output, error))
        return NULL;
    recorder->has_begun = true;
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
    uint64_t wanted = clock_now() - recorder->start_time + SEND_INTERVAL;
    while (recorder_status(recorder).totals.duration < wanted && clock_now() < deadline)
        g_usleep(G_TIME_SPAN_MILLISECOND);
}

pid_t recorder_pid(const struct recorder *recorder)
{
    return recorder->program.target.pid;
}

bool recorder_program_has_ended(const struct recorder *recorder, int *status)
{
    return recorded_program_has_ended(&recorder->program, status);
}

bool recorder_has_failed(const struct recorder *recorder)
{
    return recorder->write_stage && write_stage_has_failed(recorder->write_stage);
}

bool recorder_finish(struct recorder *recorder, GError **error)
{
    if (recorder->thread) {
        collector_stop(recorder->collector);
        g_thread_join(g_steal_pointer(&recorder->thread));
    }
    g_clear_pointer(&recorder->collector, collector_destroy);
    g_clear_pointer(&recorder->rotation, file_rotation_destroy);
    unwind_stage_clear(&recorder->unwind_stage);
    g_clear_pointer(&recorder->regions, region_filter_destroy);
    g_clear_pointer(&recorder->sampler, sampler_destroy);
    if (!recorder->write_stage)
        return true;
    struct write_stage_outcome outcome = {.complaints = recorder->warnings};
    bool is_written = write_stage_finish(g_steal_pointer(&recorder->write_stage), &outcome, error);
    recorder->status.totals.unfocused = outcome.unfocused;
    recorder->status.stacks = outcome.stacks;
    return is_written;
}

const GPtrArray *recorder_warnings(const struct recorder *recorder)
{
    return recorder->warnings;
}

void recorder_destroy(struct recorder *recorder)
{
    recorder_finish(recorder, NULL);
    g_free(recorder->notice);
    launch_clear(&recorder->program.launch);
    runtime_host_destroy(recorder->host);
    write_batch_destroy(recorder->unwind_stage.write_batch);
    g_ptr_array_unref(recorder->warnings);
    g_mutex_clear(&recorder->lock);
    g_free(recorder);
}
