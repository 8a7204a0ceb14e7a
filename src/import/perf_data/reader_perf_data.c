/*
 * perf.data. Its samples take the way of our own: they are unwound and handed to the file sink, and
 * the recording that it writes to memory is read as any other.
 */
#include <sys/mman.h>

#include "base/error.h"
#include "base/text.h"
#include "import/import.h"
#include "import/perf_data/events.h"
#include "import/perf_data/frames.h"
#include "import/perf_data/processes.h"
#include "import/perf_data/stream.h"
#include "profile/capacity.h"
#include "profile/recording/reader.h"
#include "record/file/file_sink.h"

enum {

    MISC_DROPPED_BY_FILTER = 1 << 15
};

struct replay {
    struct perf_data_head *head;
    struct profile *profile;
    struct perf_data_processes processes;
    struct perf_data_kernel kernel;
    struct perf_data_events events;
    const struct arch *arch;

    FILE *recording;
    bool has_started;
    struct file_sink *file;
    GError *error; /* of starting that */
    GArray *frames;
    uint64_t start_time;
    struct profile_totals totals;
    uint64_t lost_records, lost_samples, malformed;
};

static void on_load(void *context, struct runtime_process *process, struct code *code,
                    G_GNUC_UNUSED bool is_late)
{
    file_sink_type.load(((struct replay *)context)->file, process, code, false);
}

static void on_unload(void *context, struct code *code, uint64_t time)
{
    file_sink_type.unload(((struct replay *)context)->file, code, time);
}

static void on_warning(void *context, const char *warning)
{
    profile_warn(((struct replay *)context)->profile, "%s", warning);
}

/* In pipe mode the head is complete only when the samples begin. */
static void start(struct replay *replay, uint64_t time)
{
    const struct perf_data_head *head = replay->head;
    /* A file that perf did not finish does not say; it is most likely read where it was made. */
    replay->arch = *head->architecture ? arch_named(head->architecture) : arch_host();
    struct sink_header header = {
        .info = {.command = head->command,
                 .directory = "",
                 .engine = "perf.data",
                 .architecture = replay->arch ? replay->arch->name : head->architecture,
                 .start_date = head->date_offset ? head->date_offset + time : 0},
        .start_time = time,
    };
    perf_data_events_choose(&replay->events, head, &header);
    replay->has_started = true;
    replay->start_time = time;
    file_sink_type.begin(replay->file, &header, &replay->error);
}

static void take_sample(struct replay *replay, const struct perf_record *record)
{
    const struct perf_event_attr *attribute =
        &perf_data_event(replay->head, record->event)->attribute;
    struct perf_sample sample;
    if (!perf_sample_read(&sample, record, attribute)) {
        replay->malformed++;
        return;
    }
    if (!replay->has_started)
        start(replay, record->time);
    if (replay->error)
        return;
    uint64_t time = MAX(record->time, replay->start_time + replay->totals.duration);
    replay->totals.duration = time - replay->start_time;

    struct unwind_walk walk = perf_data_processes_walk(&replay->processes, sample.pid, time);
    walk.arch = replay->arch;
    walk.frames = replay->frames;
    const struct perf_data_thread *thread =
        perf_data_processes_thread(&replay->processes, sample.pid, sample.tid);
    struct sink_sample row = {
        .time = time,
        .weight = 1,
        .counts = perf_data_events_count(&replay->events, replay->head, record->event, &sample),
        .thread = {sample.pid, sample.tid, thread->name,
                   perf_data_processes_program(&replay->processes, sample.pid),
                   thread->name_serial},
        .stack = perf_data_find_frames(&walk, &replay->kernel, &sample, attribute),
    };
    file_sink_type.sample(replay->file, &row);
    file_sink_type.end_round(replay->file);
}

static void take_record(void *context, const struct perf_record *record)
{
    struct replay *replay = context;
    uint32_t type = record->header.type;
    bool is_map = type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2;
    if (type == PERF_RECORD_SAMPLE) {
        take_sample(replay, record);
    } else if (type == PERF_RECORD_LOST) {

        replay->lost_records = capacity_add(replay->lost_records, perf_record_lost(record));
    } else if (type == PERF_RECORD_LOST_SAMPLES) {
        if (!(record->header.misc & MISC_DROPPED_BY_FILTER))
            replay->lost_samples = capacity_add(replay->lost_samples, perf_record_lost(record));
    } else if (type == PERF_RECORD_THROTTLE) {
        replay->totals.throttled++;
    } else if (is_map && !perf_record_is_of_user(record)) {
        struct map_entry entry = perf_record_news(record).map;
        perf_data_kernel_map(&replay->kernel, replay->head, &entry);
    } else {
        perf_data_processes_apply(&replay->processes, record);
    }
}

/* Where the kernel also keeps a count of what it lost, perf ends the file with that. */
static uint64_t count_lost(const struct replay *replay)
{
    const struct perf_data_head *head = replay->head;
    bool is_told_twice =
        head->events->len > 0 && perf_data_event(head, 0)->attribute.read_format & PERF_FORMAT_LOST;
    return is_told_twice ? MAX(replay->lost_records, replay->lost_samples)
                         : capacity_add(replay->lost_records, replay->lost_samples);
}

static void warn(const struct replay *replay, const char *path, const char *fault)
{
    struct profile *profile = replay->profile;
    if (fault || replay->head->is_unfinished)
        profile_warn(profile, "%s %s; this is what it holds up to there", path,
                     fault ? fault : "was cut short, or perf did not finish it");
    if (replay->malformed)
        profile_warn(profile, "%s: damaged samples were skipped: %s", path,
                     TEXT_COUNT(replay->malformed));
    if (replay->kernel.was_sampled && !replay->kernel.is_running)
        profile_warn(profile,
                     "the kernel's code has no names; for those, read %s as root under "
                     "the kernel that recorded it",
                     path);
    perf_data_events_warn(&replay->events, profile);
    perf_data_files_warn(replay->processes.files, profile);
}

static bool write_recording(struct replay *replay, const char *path, GError **error)
{
    perf_data_processes_init(&replay->processes);

    const char *fault = perf_data_stream(replay->head, take_record, replay);
    perf_data_processes_clear(&replay->processes);
    if (!replay->has_started)
        start(replay, 0);
    replay->totals.lost = count_lost(replay);

    warn(replay, path, fault);
    if (replay->error) {
        g_propagate_error(error, replay->error);
        return false;
    }
    file_sink_type.sum_up(replay->file, &replay->totals, 0, true);
    if (!file_sink_finish(replay->file, error))
        return false;
    return replay->head->events->len > 0 ||
           error_set(error, "it describes no event, so perf did not start; record it again");
}

static bool read_recording(FILE *recording, const char *path, struct profile *profile,
                           GError **error)
{
    g_autoptr(GMappedFile) memory = g_mapped_file_new_from_fd(fileno(recording), false, error);
    g_autoptr(GBytes) content = memory ? g_mapped_file_get_bytes(memory) : NULL;
    return content && recording_read(content, true, path, profile, error);
}

static void replay_clear(struct replay *replay)
{
    runtime_host_destroy(replay->processes.host);
    perf_data_files_destroy(replay->processes.files);
    perf_data_kernel_clear(&replay->kernel);
    perf_data_events_clear(&replay->events);
    g_clear_pointer(&replay->file, file_sink_destroy);
    g_array_unref(replay->frames);
    if (replay->recording)
        fclose(replay->recording);
}

static bool read_perf_data(const struct import_input *input, struct profile *profile,
                           GError **error)
{
    AUTO_CLEAR(perf_data_head) head;
    if (!perf_data_head_read(&head, input->content, error))
        return false;
    AUTO_CLEAR(replay) replay = {
        .head = &head,
        .profile = profile,
        .processes = {.head = &head, .files = perf_data_files_create(&head, input->path)},
        .frames = g_array_new(false, false, sizeof(struct unwind_frame)),
    };
    perf_data_kernel_init(&replay.kernel);
    replay.recording = fdopen(memfd_create("recording", MFD_CLOEXEC), "w");
    if (!replay.recording)
        return error_set_errno(error, "cannot make a copy in memory");
    replay.file = file_sink_create(replay.recording, "a copy in memory", NULL);
    struct runtime_listener listener = {on_load, on_unload, on_warning, .context = &replay};
    replay.processes.host =
        runtime_host_create(&(struct runtime_options){.is_snapshot = true}, listener, error);
    return replay.processes.host && write_recording(&replay, input->path, error) &&
           read_recording(replay.recording, input->path, profile, error);
}

static enum import_confidence recognize(GBytes *content)
{
    return perf_data_has_magic(content) ? IMPORT_CERTAIN : IMPORT_NO;
}

const struct import_reader reader_perf_data = {"perf.data", recognize, read_perf_data};
