#include "record/write/write_stage.h"

#include <stdatomic.h>
#include <sys/stat.h>

#include "base/byte_budget.h"
#include "base/clock.h"
#include "base/files/output_file.h"
#include "base/files/queued_stream.h"
#include "code/debug/debuginfod.h"
#include "profile/recording/format.h"
#include "record/write/code_store.h"
#include "record/write/focus_filter.h"
#include "record/write/late_names.h"
#include "record/write/quality_meter.h"

/* What a kill can cost. */
#define FLUSH_INTERVAL (400 * MILLISECOND)

enum {
    MAX_QUEUED_BATCHES = 64 << 20, /* in bytes, as is the next */
    MAX_QUEUED_OUTPUT = 16 << 20,
};

struct write_stage {
    GThread *thread;
    GAsyncQueue *batches;
    struct byte_budget queued;
    FILE *pipe; /* queues for an output that is a pipe or a socket; else NULL */
    char *path, *command, *program, *directory;
    struct sink_header header; /* of the current file */
    const struct series *series;
    struct recording_writer *writer;
    struct code_store *codes;
    struct focus_filter *focus; /* may be NULL */
    struct quality_meter *quality;
    struct late_names *late_names;
    struct write_stage_outcome outcome;
    uint64_t unfocused; /* samples that were not written */
    uint32_t file_number;
    uint32_t sites, stacks;                 /* in this file */
    uint32_t earlier_sites, earlier_stacks; /* those from before the numbers last started again */
    struct profile_totals earlier;          /* of the files before the current one */
    GPtrArray *warnings;                    /* which hold for later files too */
    GPtrArray *complaints;                  /* the warnings of our own, of any file */
    uint64_t next_flush;
    GError *error;
    atomic_bool has_failed;
};

/* `id` is 0 for a new site. */
static void write_site(void *context, uint32_t id, const struct item *item)
{
    struct write_stage *stage = context;
    bool is_new = !id;
    const struct code *code = code_store_site(stage->codes, item, &id);
    bool awaits_name = late_names_note(stage->late_names, id, item);
    stage->sites += is_new;
    if (id <= stage->earlier_sites)
        return;
    id -= stage->earlier_sites;
    if (is_new)
        quality_meter_add_site(stage->quality, item, code);
    else
        quality_meter_rename_site(stage->quality, id, item, code);
    if (stage->focus)
        focus_filter_set_site(stage->focus, id, code, item->site.address - code->address,
                              awaits_name);
}

static bool rename_sites(struct write_stage *stage)
{
    bool has_renamed = late_names_settle(stage->late_names, write_site, stage);
    if (has_renamed && stage->focus)
        focus_filter_review(stage->focus);
    return has_renamed;
}

static uint32_t stack_in_file(const struct write_stage *stage, uint32_t stack)
{
    return stack > PROFILE_TRUNCATED_STACK ? stack + stage->earlier_stacks : stack;
}

static uint64_t since_start(const struct write_stage *stage, uint64_t time)
{
    return time - MIN(time, stage->header.start_time);
}

static void write_marker(struct write_stage *stage, const struct item *item)
{
    uint32_t code = item->image ? code_store_id(stage->codes, item) : 0;
    recording_add_marker(
        stage->writer,
        &(struct profile_marker){
            item->marker.kind, item->pid, since_start(stage, item->marker.time),
            item->marker.duration, item->marker.count, code, item->text, item->marker.offset,
            item->marker.has_offset ? code_store_source(stage->codes, item, item->marker.offset)
                                    : 0});
}

static void write_stream_sample(struct write_stage *stage, const struct item *item)
{
    struct profile_sample sample = item->sample;
    if (stage->focus && focus_filter_choose(stage->focus, sample.stack, 0) == FOCUS_DROP)
        return;
    for (size_t i = 0; item->labels && item->labels[2 * i] && i < RECORDING_MAX_LABELS; i++)
        sample.labels = recording_add_label(
            stage->writer,
            (struct profile_label){item->labels[2 * i], item->labels[2 * i + 1], sample.labels});
    sample.time = since_start(stage, sample.time);
    sample.stack = stack_in_file(stage, sample.stack);
    recording_add_sample(stage->writer, &sample);
}

static void write_sample(struct write_stage *stage, struct profile_sample sample)
{
    enum focus_choice choice =
        stage->focus ? focus_filter_choose(stage->focus, sample.stack, sample.weight) : FOCUS_KEEP;
    if (choice == FOCUS_DROP) {
        stage->unfocused += sample.weight;
        return;
    }
    if (choice == FOCUS_KEEP)
        quality_meter_add_sample(stage->quality, sample.stack, sample.weight);
    sample.time = since_start(stage, sample.time);
    sample.stack = stack_in_file(stage, sample.stack);
    recording_add_sample(stage->writer, &sample);
}

static void write_item(struct write_stage *stage, const struct item *item)
{
    switch (item->type) {
    case ITEM_LOAD:
        stage->header.info.user = code_store_add_user(stage->codes, item->user);
        code_store_load(stage->codes, item);
        if (item->is_late)
            quality_meter_add_late_code(stage->quality, item->pid, code_of(item->image));
        if (stage->focus && item->is_late)
            focus_filter_add_late_code(stage->focus, code_of(item->image));
        break;
    case ITEM_RESIDENT:
        code_store_resident(stage->codes, item);
        break;
    case ITEM_UNLOAD:
        code_store_unload(stage->codes, item);
        break;
    case ITEM_SITE:
        write_site(stage, 0, item);
        break;
    case ITEM_STACK:
        recording_add_stack(stage->writer, stack_in_file(stage, item->stack.caller),
                            item->stack.site + stage->earlier_sites);
        stage->stacks++;
        quality_meter_add_stack(stage->quality, item->stack.caller, item->stack.site);
        if (stage->focus)
            focus_filter_add_stack(stage->focus, item->stack.caller, item->stack.site);
        break;
    case ITEM_THREAD:
        recording_set_thread(stage->writer, item->thread.id,
                             (struct profile_thread){item->pid, item->thread.tid, item->text});
        break;
    case ITEM_SAMPLE:
        if (item->sample.stream)
            write_stream_sample(stage, item);
        else
            write_sample(stage, item->sample);
        break;
    case ITEM_MARKER:
        write_marker(stage, item);
        break;
    case ITEM_WARNING:
        recording_add_warning(stage->writer, item->text);
        g_ptr_array_add(stage->warnings, g_strdup(item->text));
        break;
    }
}

static void flush(struct write_stage *stage, struct profile_totals totals, bool ends_file)
{
    totals.unfocused = stage->unfocused;
    profile_totals_take(&totals, &stage->earlier);
    if (ends_file)
        profile_totals_add(&stage->earlier, &totals);
    if (!stage->has_failed && !recording_flush(stage->writer, &totals, ends_file))
        stage->has_failed = !output_file_failed(stage->path, &stage->error);
    stage->next_flush = clock_now() + FLUSH_INTERVAL;
}

static void begin_file(struct write_stage *stage, FILE *stream, const char *path)
{
    const struct sink_header *header = &stage->header;
    stage->path = g_strdup(path);
    stage->writer = recording_writer_create(stream, &header->info);
    stage->codes = code_store_create(stage->writer, header->start_time, header->info.directory,
                                     stage->file_number++);
    stage->late_names = late_names_create();
    stage->sites = stage->stacks = stage->earlier_sites = stage->earlier_stacks = 0;
    code_store_add_user(stage->codes, header->info.user);
    for (size_t i = 0; i < header->event_count; i++)
        recording_add_event(stage->writer, &header->events[i]);
    for (size_t i = 0; i < header->stream_count; i++)
        recording_add_stream(stage->writer, header->streams[i]);
    for (size_t i = 0; i < stage->warnings->len; i++)
        recording_add_warning(stage->writer, stage->warnings->pdata[i]);
    flush(stage, (struct profile_totals){0}, false);
}

static void drop_file(struct write_stage *stage)
{
    late_names_destroy(stage->late_names);
    code_store_destroy(stage->codes);
    recording_writer_destroy(stage->writer);
    g_free(stage->path);
}

static void begin_next_file(struct write_stage *stage, uint64_t start_time)
{
    struct sink_header *header = &stage->header;
    header->start_time = start_time;
    header->info.start_date = clock_date(start_time);
    struct output_file *file =
        stage->series->next(stage->series->context, header->info.start_date, &stage->error);
    if (file) {
        drop_file(stage);
        begin_file(stage, file->stream, file->path);
    }

    if (!file || (!stage->has_failed && !output_file_commit(file, &stage->error)))
        stage->has_failed = true;
}

/* Every sample is on the disk before we wait. */
static void await_debug_files(struct write_stage *stage, struct profile_totals totals)
{
    if (debuginfod_is_busy())
        flush(stage, totals, false);
    do
        debuginfod_wait();
    while (rename_sites(stage));
}

/* Takes the text, which may be NULL. It holds for this file alone. */
static void complain(struct write_stage *stage, char *text)
{
    GPtrArray *all = stage->complaints;
    if (text)
        recording_add_warning(stage->writer, text);
    if (text && !g_ptr_array_find_with_equal_func(all, text, g_str_equal, NULL))
        g_ptr_array_add(all, text);
    else
        g_free(text);
}

static void end_numbers(struct write_stage *stage)
{
    if (stage->focus) {
        stage->outcome.unfocused += focus_filter_release(stage->focus, stage->quality);
        focus_filter_restart(stage->focus);
    }
    stage->outcome.stacks = quality_meter_restart(stage->quality);
    stage->earlier_sites = stage->sites;
    stage->earlier_stacks = stage->stacks;
}

static void end_file(struct write_stage *stage, const struct write_batch *batch)
{
    bool is_last = batch->end == WRITE_BATCH_ENDS_ALL;
    if (is_last && !stage->has_failed)
        await_debug_files(stage, batch->totals);
    end_numbers(stage);
    if (stage->focus && is_last)
        complain(stage, focus_filter_complaint(stage->focus));
    complain(stage, debuginfod_complaint());
    complain(stage, code_store_complaint(stage->codes));
    flush(stage, batch->totals, true);
}

static size_t size_of(const struct write_batch *batch)
{
    return sizeof *batch + batch->items->len * sizeof(struct item);
}

static void *run(void *context)
{
    struct write_stage *stage = context;
    debuginfod_never_wait();
    uint64_t start_time = stage->header.start_time;
    for (bool is_last = false; !is_last;) {
        struct write_batch *batch = g_async_queue_pop(stage->batches);
        for (size_t i = 0; i < batch->items->len && !stage->has_failed; i++) {
            write_item(stage, &g_array_index(batch->items, struct item, i));
            if (recording_is_full(stage->writer))
                flush(stage, batch->totals, false);
        }
        is_last = batch->end == WRITE_BATCH_ENDS_ALL;
        rename_sites(stage);
        if (batch->end == WRITE_BATCH_ENDS_NUMBERS)
            end_numbers(stage);
        if (batch->end >= WRITE_BATCH_ENDS_FILE)
            end_file(stage, batch);
        else if (clock_now() >= stage->next_flush)
            flush(stage, batch->totals, false);
        if (batch->end == WRITE_BATCH_ENDS_FILE && !stage->has_failed)
            begin_next_file(stage, start_time + batch->totals.duration);
        byte_budget_give_back(&stage->queued, size_of(batch));
        write_batch_destroy(batch);
    }
    return NULL;
}

struct write_stage *write_stage_start(FILE *stream, const char *path,
                                      const struct sink_header *header, const struct series *series,
                                      GError **error)
{
    const struct profile_info *info = &header->info;
    struct write_stage *stage = g_new(struct write_stage, 1);
    *stage = (struct write_stage){.batches = g_async_queue_new(),
                                  .header = *header,
                                  .series = series,
                                  .complaints = g_ptr_array_new_with_free_func(g_free),
                                  .quality = quality_meter_create(),
                                  .warnings = g_ptr_array_new_with_free_func(g_free)};
    stage->header.info.command = stage->command = g_strdup(info->command);
    stage->header.info.program = stage->program = g_strdup(info->program);
    stage->header.info.directory = stage->directory = g_strdup(info->directory);
    stage->focus = info->focus ? focus_filter_create(info->focus, info->directory) : NULL;
    byte_budget_init(&stage->queued, MAX_QUEUED_BATCHES);
    struct stat status;
    if (fstat(fileno(stream), &status) == 0 &&
        (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
        stream = stage->pipe = queued_stream_open(fileno(stream), MAX_QUEUED_OUTPUT);
    begin_file(stage, stream, path);
    if (stage->has_failed) {
        struct write_stage_outcome outcome;
        write_stage_finish(stage, &outcome, error);
        g_ptr_array_unref(outcome.complaints);
        return NULL;
    }
    stage->thread = g_thread_new("name", run, stage);
    return stage;
}

void write_stage_send(struct write_stage *stage, struct write_batch *batch)
{
    byte_budget_take(&stage->queued, size_of(batch));
    g_async_queue_push(stage->batches, batch);
}

bool write_stage_has_failed(const struct write_stage *stage)
{
    return stage->has_failed;
}

bool write_stage_finish(struct write_stage *stage, struct write_stage_outcome *outcome,
                        GError **error)
{
    if (stage->thread)
        g_thread_join(stage->thread);
    if (stage->pipe && fclose(stage->pipe) != 0 && !stage->error)
        output_file_failed(stage->path, &stage->error);
    bool is_written = !stage->error;
    if (stage->error)
        g_propagate_error(error, stage->error);
    stage->outcome.unfocused += stage->unfocused;
    stage->outcome.complaints = stage->complaints;
    *outcome = stage->outcome;
    g_clear_pointer(&stage->focus, focus_filter_destroy);
    quality_meter_destroy(stage->quality);
    drop_file(stage);
    g_async_queue_unref(stage->batches);
    byte_budget_clear(&stage->queued);
    g_ptr_array_unref(stage->warnings);
    g_free(stage->command);
    g_free(stage->program);
    g_free(stage->directory);
    g_free(stage);
    return is_written;
}
