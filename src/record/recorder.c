#include "record/recorder.h"

#include <sys/resource.h>

#include "base/clock.h"
#include "record/kernel_time.h"
#include "record/scribe.h"
#include "record/tracker.h"
#include "sampler/feed.h"
#include "target/launch.h"

#define PARCEL_INTERVAL (100 * MILLISECOND)

enum {
    FULL_PARCEL = 1 << 14
};

struct recorder {
    struct recorder_options options;
    struct target target;
    struct launch launch;
    uint64_t start_time;
    struct runtime_host *host;
    struct sampler *sampler;
    struct feed *feed;
    struct scribe *scribe;
    GThread *thread;

    /* The unwinding thread's, while it runs. */
    struct tracker tracker;
    struct kernel_time kernel_time;
    GPtrArray *warnings;

    GMutex lock;
    struct recorder_status status;
};

static void on_load(void *context, struct runtime_process *process, struct code *code, bool is_late)
{
    struct recorder *recorder = context;
    struct item item = {ITEM_LOAD, process->target.pid, image_retain(code), .is_late = is_late};
    if (is_late || recorder->options.runtimes.wants_all_code) {
        code_complete(code, target_memory(&process->target));
        item.mappings = address_space_share_mappings(&process->space);
    }
    if (recorder->options.on_code)
        recorder->options.on_code(recorder->options.context, process, code);
    parcel_add(recorder->tracker.parcel, &item);
}

static void on_unload(void *context, struct code *code, uint64_t time)
{
    struct recorder *recorder = context;
    parcel_add(recorder->tracker.parcel,
               &(struct item){ITEM_UNLOAD, .image = image_retain(code), .unload_time = time});
}

static void on_warning(void *context, const char *warning)
{
    struct recorder *recorder = context;
    g_ptr_array_add(recorder->warnings, g_strdup(warning));
    parcel_add(recorder->tracker.parcel, &(struct item){ITEM_WARNING, .text = g_strdup(warning)});
}

static void send_parcel(struct recorder *recorder, const struct sampler_totals *sampled,
                        uint64_t time, bool is_last)
{
    const struct tracker_counts *counts = &recorder->tracker.counts;
    struct profile_totals totals = {
        .duration = time - MIN(time, recorder->start_time),
        .cpu_time = sampled->cpu_time,
        .lost = sampled->lost,
        .throttled = sampled->throttled,
        .joined = counts->joined,
    };
    if (!recorder->sampler->samples_kernel)
        totals.kernel_time =
            kernel_time_estimate(&recorder->kernel_time, totals.cpu_time,
                                 (counts->samples + totals.lost) * (SECOND / recorder->options.hz));
    g_mutex_lock(&recorder->lock);
    recorder->status = (struct recorder_status){totals, counts->samples, counts->complete};
    g_mutex_unlock(&recorder->lock);

    struct parcel *parcel = recorder->tracker.parcel;
    recorder->tracker.parcel = parcel_create();
    parcel->totals = totals;
    parcel->is_last = is_last;
    if (recorder->scribe)
        scribe_send(recorder->scribe, parcel);
    else
        parcel_destroy(parcel);
}

static void *unwind_batches(void *context)
{
    struct recorder *recorder = context;
    struct tracker *tracker = &recorder->tracker;
    struct sampler_totals totals = {0};
    uint64_t time = recorder->start_time, next_parcel = time + PARCEL_INTERVAL;
    for (bool has_ended = false; !has_ended;) {
        const struct batch *batch = feed_next(recorder->feed, tracker_watch(tracker), &has_ended);
        if (!batch)
            continue;
        tracker_follow(tracker, batch);
        if (recorder->options.on_batch)
            recorder->options.on_batch(recorder->options.context);
        totals = batch->totals;
        time = batch->time;
        if (time >= next_parcel || tracker->parcel->items->len >= FULL_PARCEL) {
            send_parcel(recorder, &totals, time, false);
            next_parcel = time + PARCEL_INTERVAL;
        }
    }
    tracker_clear(tracker);
    runtime_host_conclude(recorder->host);
    send_parcel(recorder, &totals, time, true);
    return NULL;
}

static bool prepare_program(struct recorder *recorder, GError **error)
{
    const struct recorder_options *options = &recorder->options;
    if (!options->command)
        return target_find(&recorder->target, options->pid, error);
    AUTO_CLEAR(runtime_launch) launch = {.program =
                                             launch_find_program(options->command[0], error)};
    if (!launch.program)
        return false;
    launch.arguments = g_strdupv(options->command);
    launch.environment = g_get_environ();
    runtime_host_prepare_launch(recorder->host, &launch);
    uint64_t now = clock_now();
    if (!launch_prepare(&recorder->launch, launch.program, launch.arguments, launch.environment,
                        options->signal_mask, error))
        return false;
    pid_t pid = recorder->launch.pid;
    recorder->target = (struct target){pid, pid, geteuid(), .start_time = now};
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

static bool start_sampler(struct recorder *recorder, GError **error)
{
    const struct recorder_options *options = &recorder->options;
    raise_limits();
    /* An attached process is sampled only once we know its code, which may take a while. */
    struct sampler_options sampling = {recorder->target.pid, options->hz,
                                       .awaits_exec = options->command,
                                       .is_paused = options->is_paused || !options->command};
    recorder->sampler = perf_sampler_create(&sampling, error);
    if (!recorder->sampler)
        return false;
    recorder->feed = feed_start(recorder->sampler);
    tracker_init(&recorder->tracker, recorder->host, recorder->sampler);
    if (options->command)
        family_expect(&recorder->tracker.family, &recorder->target);
    else
        family_adopt(&recorder->tracker.family, &recorder->target);
    kernel_time_init(&recorder->kernel_time, recorder->target.pid);
    recorder->start_time = clock_now();
    return true;
}

static bool start_scribe(struct recorder *recorder, GError **error)
{
    const struct recorder_options *options = &recorder->options;
    if (!options->output)
        return true;
    g_auto(GStrv) words =
        options->command ? g_strdupv(options->command) : target_arguments(&recorder->target);
    g_autofree char *command = words ? g_strjoinv(" ", words) : NULL;
    g_autofree char *directory = target_link(&recorder->target, "cwd");
    struct profile_info info = {
        .command = command,
        .directory = directory,
        .engine = recorder->sampler->engine->name,
        .architecture = arch_host()->name,
        .start_date = clock_read(CLOCK_REALTIME),
        .requested_hz = options->hz,
        .has_times = true,
        .has_kernel_stacks = recorder->sampler->samples_kernel,
    };
    recorder->scribe = scribe_start(options->output->stream, options->output->path, &info,
                                    recorder->start_time, error);
    return recorder->scribe;
}

struct recorder *recorder_start(const struct recorder_options *options, GError **error)
{
    AUTO(recorder) recorder = g_new0(struct recorder, 1);
    recorder->options = *options;
    recorder->warnings = g_ptr_array_new_with_free_func(g_free);
    recorder->tracker.parcel = parcel_create();
    g_mutex_init(&recorder->lock);
    struct runtime_listener listener = {on_load, on_unload, on_warning, recorder};
    recorder->host = runtime_host_create(&options->runtimes, listener, error);
    if (!recorder->host || !prepare_program(recorder, error) || !start_sampler(recorder, error) ||
        !start_scribe(recorder, error))
        return NULL;
    recorder->thread = g_thread_new("unwind", unwind_batches, recorder);
    if (!options->command)
        recorder_set_paused(recorder, options->is_paused);
    else if (!launch_release(&recorder->launch, error))
        return NULL;
    if (options->output && !output_file_commit(options->output, error))
        return NULL;
    return g_steal_pointer(&recorder);
}

void recorder_set_paused(struct recorder *recorder, bool is_paused)
{
    recorder->sampler->engine->set_paused(recorder->sampler, is_paused);
}

struct recorder_status recorder_status(struct recorder *recorder)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&recorder->lock);
    return recorder->status;
}

pid_t recorder_pid(const struct recorder *recorder)
{
    return recorder->target.pid;
}

bool recorder_program_has_ended(const struct recorder *recorder, int *status)
{
    *status = 0;
    if (recorder->options.command)
        return launch_has_ended(&recorder->launch, status);
    return target_has_ended(recorder->target.pid);
}

bool recorder_has_failed(const struct recorder *recorder)
{
    return recorder->scribe && scribe_has_failed(recorder->scribe);
}

bool recorder_finish(struct recorder *recorder, GError **error)
{
    if (recorder->thread) {
        feed_stop(recorder->feed);
        g_thread_join(g_steal_pointer(&recorder->thread));
    }
    g_clear_pointer(&recorder->feed, feed_destroy);
    g_clear_pointer(&recorder->sampler, sampler_destroy);
    return !recorder->scribe || scribe_finish(g_steal_pointer(&recorder->scribe), error);
}

const GPtrArray *recorder_warnings(const struct recorder *recorder)
{
    return recorder->warnings;
}

void recorder_destroy(struct recorder *recorder)
{
    recorder_finish(recorder, NULL);
    tracker_clear(&recorder->tracker);
    launch_clear(&recorder->launch);
    runtime_host_destroy(recorder->host);
    parcel_destroy(recorder->tracker.parcel);
    g_ptr_array_unref(recorder->warnings);
    g_mutex_clear(&recorder->lock);
    g_free(recorder);
}
