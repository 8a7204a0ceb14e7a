/*
 * perf.data. Its samples take the way of our own: they are unwound, numbered and handed to a
 * write stage, and the recording that it writes to memory is read as any other.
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

enum {
    FULL_WRITE_BATCH = 1 << 12,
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
    struct write_stage
        *write_stage; /* NULL before the first sample, and if it failed with `error` */
    GError *error;
    struct write_batch *write_batch;
    struct stack_table stacks;
    GArray *frames;
    uint32_t thread_count;
    struct text_table thread_names;
    struct id_table thread_rows, process_rows; /* by pid, tid and name; by pid */

    uint64_t start_time;
    struct profile_totals totals;
    uint64_t lost_records, lost_samples, malformed;
};

static void on_load(void *context, struct runtime_process *process, struct code *code,
                    G_GNUC_UNUSED bool is_late)
{
    write_batch_add(((struct replay *)context)->write_batch,
                    &(struct item){ITEM_LOAD, process->target.pid, .user = process->target.uid,
                                   .image = image_retain(code)});
}

static void on_unload(void *context, struct code *code, uint64_t time)
{
    write_batch_add(((struct replay *)context)->write_batch,
                    &(struct item){ITEM_UNLOAD, .image = image_retain(code), .unload_time = time});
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
    struct write_stage_header header = {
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
    replay->write_stage =
        write_stage_start(replay->recording, "a copy in memory", &header, &replay->error);
}

static void send_write_batch(struct replay *replay, bool is_last)
{
    struct write_batch *write_batch = replay->write_batch;
    write_batch->totals = replay->totals;
    write_batch->is_last = is_last;
    replay->write_batch = is_last ? NULL : write_batch_create();
    if (replay->write_stage)
        write_stage_send(replay->write_stage, write_batch);
    else
        write_batch_destroy(write_batch);
}

/* Makes the row if `*id` is 0, and else renames it. */
static void send_thread(struct replay *replay, uint32_t *id, pid_t pid, pid_t tid, const char *name)
{
    *id = *id ?: ++replay->thread_count;
    write_batch_add(replay->write_batch,
                    &(struct item){ITEM_THREAD, pid, .thread = {*id, tid}, .text = g_strdup(name)});
}

/* A process has a row without samples for its program, and a thread one for each of its names. */
static void introduce(struct replay *replay, struct perf_data_thread *thread)
{
    if (thread->id)
        return;
    pid_t pid = thread->pid;
    send_thread(replay, id_table_slot(&replay->process_rows, pid, 0), pid, pid,
                perf_data_processes_program(&replay->processes, pid));
    const char *name = text_table_add(&replay->thread_names, thread->name, strlen(thread->name));
    uint32_t *row = id_table_slot(&replay->thread_rows, (uint64_t)pid << 32 | (uint32_t)thread->tid,
                                  text_table_number(name));
    if (!*row)
        send_thread(replay, row, pid, thread->tid, name);
    thread->id = *row;
}

static void take_sample(struct replay *replay, const struct perf_data_record *record)
{
    const struct perf_event_attr *attribute =
        &perf_data_event(replay->head, record->event)->attribute;
    struct perf_data_sample sample;
    if (!perf_data_sample_read(&sample, record, attribute)) {
        replay->malformed++;
        return;
    }
    if (!replay->has_started)
        start(replay, record->time);
    uint64_t time = MAX(record->time, replay->start_time + replay->totals.duration);
    replay->totals.duration = time - replay->start_time;

    struct unwind_walk walk = perf_data_processes_walk(&replay->processes, sample.pid, time);
    walk.arch = replay->arch;
    walk.frames = replay->frames;
    struct stack_request request =
        perf_data_find_frames(&walk, &replay->kernel, &sample, attribute);
    struct perf_data_thread *thread =
        perf_data_processes_thread(&replay->processes, sample.pid, sample.tid);
    introduce(replay, thread);
    struct profile_sample row = {time, thread->id, .weight = 1};
    row.stack = stack_table_intern(&replay->stacks, &request, &thread->trail, replay->write_batch);
    row.counts = perf_data_events_count(&replay->events, replay->head, record->event, &sample,
                                        replay->write_batch);
    write_batch_add(replay->write_batch, &(struct item){ITEM_SAMPLE, .sample = row});
    if (replay->write_batch->items->len >= FULL_WRITE_BATCH)
        send_write_batch(replay, false);
}

static void take_record(void *context, const struct perf_data_record *record)
{
    struct replay *replay = context;
    struct cursor body = record->body;
    uint32_t type = record->header.type;
    bool is_map = type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2;
    if (type == PERF_RECORD_SAMPLE) {
        take_sample(replay, record);
    } else if (type == PERF_RECORD_LOST) {
        cursor_u64(&body); /* the event's id */
        replay->lost_records = capacity_add(replay->lost_records, cursor_u64(&body));
    } else if (type == PERF_RECORD_LOST_SAMPLES) {
        if (!(record->header.misc & MISC_DROPPED_BY_FILTER))
            replay->lost_samples = capacity_add(replay->lost_samples, cursor_u64(&body));
    } else if (type == PERF_RECORD_THROTTLE) {
        replay->totals.throttled++;
    } else if (is_map && !perf_data_is_of_user(record)) {
        struct map_entry entry = perf_data_read_mapping(record, &(pid_t){0});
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
    replay->write_batch = write_batch_create();
    const char *fault = perf_data_stream(replay->head, take_record, replay);
    perf_data_processes_clear(&replay->processes);
    if (!replay->has_started)
        start(replay, 0);
    replay->totals.lost = count_lost(replay);
    send_write_batch(replay, true);
    warn(replay, path, fault);
    if (!replay->write_stage) {
        g_propagate_error(error, replay->error);
        return false;
    }
    if (!write_stage_finish(replay->write_stage, &(struct write_stage_outcome){0}, error))
        return false;
    return replay->head->events->len > 0 ||
           error_set(error, "it describes no event, so perf did not start; record it again");
}

static bool read_recording(FILE *recording, const char *path, struct profile *profile,
                           GError **error)
{
    g_autoptr(GMappedFile) memory = g_mapped_file_new_from_fd(fileno(recording), false, error);
    g_autoptr(GBytes) content = memory ? g_mapped_file_get_bytes(memory) : NULL;
    return content && recording_read(content, path, profile, error);
}

static void replay_clear(struct replay *replay)
{
    runtime_host_destroy(replay->processes.host);
    perf_data_files_destroy(replay->processes.files);
    perf_data_kernel_clear(&replay->kernel);
    perf_data_events_clear(&replay->events);
    stack_table_clear(&replay->stacks);
    text_table_clear(&replay->thread_names);
    id_table_clear(&replay->thread_rows);
    id_table_clear(&replay->process_rows);
    g_array_unref(replay->frames);
    if (replay->recording)
        fclose(replay->recording);
}

static bool read_perf_data(GBytes *content, const char *path, struct profile *profile,
                           GError **error)
{
    AUTO_CLEAR(perf_data_head) head;
    if (!perf_data_head_read(&head, content, error))
        return false;
    AUTO_CLEAR(replay) replay = {
        .head = &head,
        .profile = profile,
        .processes = {.head = &head, .files = perf_data_files_create(&head, path)},
        .frames = g_array_new(false, false, sizeof(struct unwind_frame)),
    };
    perf_data_kernel_init(&replay.kernel);
    replay.recording = fdopen(memfd_create("recording", MFD_CLOEXEC), "w");
    if (!replay.recording)
        return error_set_errno(error, "cannot make a copy in memory");
    struct runtime_listener listener = {on_load, on_unload, on_warning, .context = &replay};
    replay.processes.host =
        runtime_host_create(&(struct runtime_options){.is_snapshot = true}, listener, error);
    return replay.processes.host && write_recording(&replay, path, error) &&
           read_recording(replay.recording, path, profile, error);
}

static enum import_confidence recognize(GBytes *content)
{
    return perf_data_has_magic(content) ? IMPORT_CERTAIN : IMPORT_NO;
}

const struct import_reader reader_perf_data = {"perf.data", recognize, read_perf_data};
