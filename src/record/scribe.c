#include "record/scribe.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/output_file.h"
#include "base/thread.h"
#include "code/debuginfod.h"
#include "record/code_store.h"
#include "record/focus_filter.h"
#include "record/late_names.h"
#include "record/quality_meter.h"

/* What a kill can cost. */
#define FLUSH_INTERVAL (400 * MILLISECOND)

struct scribe {
    GThread *thread;
    GAsyncQueue *parcels;
    char *path, *command, *program, *directory;
    struct scribe_header header; /* of the current file */
    struct recording_writer *writer;
    struct code_store *codes;
    struct focus_filter *focus; /* may be NULL */
    struct quality_meter *quality;
    struct late_names *late_names;
    struct scribe_outcome outcome;
    uint64_t unfocused; /* samples that were not written */
    uint32_t file_number;
    struct profile_totals earlier; /* of the files before the current one */
    GPtrArray *warnings;           /* which hold for later files too */
    GPtrArray *complaints;         /* the warnings of our own, of any file */
    uint64_t next_flush;
    GError *error;
    atomic_bool has_failed;
};

/* `id` is 0 for a new site. */
static void write_site(void *context, uint32_t id, const struct item *item)
{
    struct scribe *scribe = context;
    bool is_new = !id;
    const struct code *code = code_store_site(scribe->codes, item, &id);
    bool awaits_name = late_names_note(scribe->late_names, id, item);
    if (is_new)
        quality_meter_add_site(scribe->quality, item, code);
    else
        quality_meter_rename_site(scribe->quality, id, item, code);
    if (scribe->focus)
        focus_filter_set_site(scribe->focus, id, code, item->site.address - code->address,
                              awaits_name);
}

static bool rename_sites(struct scribe *scribe)
{
    bool has_renamed = late_names_settle(scribe->late_names, write_site, scribe);
    if (has_renamed && scribe->focus)
        focus_filter_review(scribe->focus);
    return has_renamed;
}

static void write_sample(struct scribe *scribe, const struct parcel *parcel,
                         struct profile_sample sample)
{
    enum focus_choice choice = scribe->focus
                                   ? focus_filter_choose(scribe->focus, sample.stack, sample.weight)
                                   : FOCUS_KEEP;
    if (choice == FOCUS_DROP) {
        scribe->unfocused += sample.weight;
        return;
    }
    if (choice == FOCUS_KEEP)
        quality_meter_add_sample(scribe->quality, sample.stack, sample.weight);
    sample.time -= MIN(sample.time, scribe->header.start_time);
    recording_add_sample(scribe->writer, &sample,
                         sample.counts ? &g_array_index(parcel->counts, uint64_t, sample.counts - 1)
                                       : NULL);
}

static void write_item(struct scribe *scribe, const struct parcel *parcel, const struct item *item)
{
    switch (item->type) {
    case ITEM_LOAD:
        scribe->header.info.user = code_store_add_user(scribe->codes, item->user);
        code_store_load(scribe->codes, item);
        if (item->is_late)
            quality_meter_add_late_code(scribe->quality, item->pid, code_of(item->image));
        if (scribe->focus && item->is_late)
            focus_filter_add_late_code(scribe->focus, code_of(item->image));
        break;
    case ITEM_RESIDENT:
        code_store_resident(scribe->codes, item);
        break;
    case ITEM_UNLOAD:
        code_store_unload(scribe->codes, item);
        break;
    case ITEM_SITE:
        write_site(scribe, 0, item);
        break;
    case ITEM_STACK:
        recording_add_stack(scribe->writer, item->stack.caller, item->stack.site);
        quality_meter_add_stack(scribe->quality, item->stack.caller, item->stack.site);
        if (scribe->focus)
            focus_filter_add_stack(scribe->focus, item->stack.caller, item->stack.site);
        break;
    case ITEM_THREAD:
        recording_set_thread(scribe->writer, item->thread.id,
                             (struct profile_thread){item->pid, item->thread.tid, item->text});
        break;
    case ITEM_SAMPLE:
        write_sample(scribe, parcel, item->sample);
        break;
    case ITEM_WARNING:
        recording_add_warning(scribe->writer, item->text);
        g_ptr_array_add(scribe->warnings, g_strdup(item->text));
        break;
    }
}

static void flush(struct scribe *scribe, struct profile_totals totals, bool ends_file)
{
    totals.unfocused = scribe->unfocused;
    profile_totals_take(&totals, &scribe->earlier);
    if (ends_file) {
        profile_totals_add(&scribe->earlier, &totals);
        scribe->outcome.stacks = quality_meter_end_file(scribe->quality);
    }
    if (!scribe->has_failed && !recording_flush(scribe->writer, &totals, ends_file))
        scribe->has_failed = !output_file_failed(scribe->path, &scribe->error);
    scribe->next_flush = clock_now() + FLUSH_INTERVAL;
}

static void begin_file(struct scribe *scribe, FILE *stream, const char *path)
{
    const struct scribe_header *header = &scribe->header;
    scribe->path = g_strdup(path);
    scribe->writer = recording_writer_create(stream, &header->info);
    scribe->codes = code_store_create(scribe->writer, header->start_time, header->info.directory,
                                      scribe->file_number++);
    scribe->late_names = late_names_create();
    code_store_add_user(scribe->codes, header->info.user);
    for (size_t i = 0; i < header->event_count; i++)
        recording_add_event(scribe->writer, &header->events[i]);
    for (size_t i = 0; i < scribe->warnings->len; i++)
        recording_add_warning(scribe->writer, scribe->warnings->pdata[i]);
    flush(scribe, (struct profile_totals){0}, false);
}

static void drop_file(struct scribe *scribe)
{
    late_names_destroy(scribe->late_names);
    code_store_destroy(scribe->codes);
    recording_writer_destroy(scribe->writer);
    g_free(scribe->path);
}

static void begin_next_file(struct scribe *scribe, uint64_t start_time)
{
    struct scribe_header *header = &scribe->header;
    header->start_time = start_time;
    header->info.start_date = clock_date(start_time);
    struct output_file *file =
        header->series->next(header->series->context, header->info.start_date, &scribe->error);
    if (file) {
        drop_file(scribe);
        begin_file(scribe, file->stream, file->path);
    }
    if (scribe->focus)
        focus_filter_restart(scribe->focus);
    if (!file || (!scribe->has_failed && !output_file_commit(file, &scribe->error)))
        scribe->has_failed = true;
}

/* Every sample is on the disk before we wait. */
static void await_debug_files(struct scribe *scribe, struct profile_totals totals)
{
    if (debuginfod_is_busy())
        flush(scribe, totals, false);
    do
        debuginfod_wait();
    while (rename_sites(scribe));
}

/* Takes the text, which may be NULL. It holds for this file alone. */
static void complain(struct scribe *scribe, char *text)
{
    GPtrArray *all = scribe->complaints;
    if (text)
        recording_add_warning(scribe->writer, text);
    if (text && !g_ptr_array_find_with_equal_func(all, text, g_str_equal, NULL))
        g_ptr_array_add(all, text);
    else
        g_free(text);
}

static void end_file(struct scribe *scribe, const struct parcel *parcel)
{
    if (parcel->is_last && !scribe->has_failed)
        await_debug_files(scribe, parcel->totals);
    if (scribe->focus)
        scribe->outcome.unfocused += focus_filter_release(scribe->focus, scribe->quality);
    if (scribe->focus && parcel->is_last)
        complain(scribe, focus_filter_complaint(scribe->focus));
    complain(scribe, debuginfod_complaint());
    complain(scribe, code_store_complaint(scribe->codes));
    flush(scribe, parcel->totals, true);
}

static void *run(void *context)
{
    struct scribe *scribe = context;
    debuginfod_never_wait();
    uint64_t start_time = scribe->header.start_time;
    for (bool is_last = false; !is_last;) {
        struct parcel *parcel = g_async_queue_pop(scribe->parcels);
        for (size_t i = 0; i < parcel->items->len && !scribe->has_failed; i++) {
            write_item(scribe, parcel, &g_array_index(parcel->items, struct item, i));
            if (recording_is_full(scribe->writer))
                flush(scribe, parcel->totals, false);
        }
        is_last = parcel->is_last;
        rename_sites(scribe);
        if (is_last || parcel->ends_file)
            end_file(scribe, parcel);
        else if (clock_now() >= scribe->next_flush)
            flush(scribe, parcel->totals, false);
        if (parcel->ends_file && !scribe->has_failed)
            begin_next_file(scribe, start_time + parcel->totals.duration);
        parcel_destroy(parcel);
    }
    return NULL;
}

struct scribe *scribe_start(FILE *stream, const char *path, const struct scribe_header *header,
                            GError **error)
{
    const struct profile_info *info = &header->info;
    struct scribe *scribe = g_new(struct scribe, 1);
    *scribe = (struct scribe){.parcels = g_async_queue_new(),
                              .header = *header,
                              .complaints = g_ptr_array_new_with_free_func(g_free),
                              .quality = quality_meter_create(),
                              .warnings = g_ptr_array_new_with_free_func(g_free)};
    scribe->header.info.command = scribe->command = g_strdup(info->command);
    scribe->header.info.program = scribe->program = g_strdup(info->program);
    scribe->header.info.directory = scribe->directory = g_strdup(info->directory);
    scribe->focus = info->focus ? focus_filter_create(info->focus, info->directory) : NULL;
    begin_file(scribe, stream, path);
    if (scribe->has_failed) {
        scribe_finish(scribe, &(struct scribe_outcome){0}, error);
        return NULL;
    }
    scribe->thread = thread_start("name", run, scribe);
    return scribe;
}

void scribe_send(struct scribe *scribe, struct parcel *parcel)
{
    g_async_queue_push(scribe->parcels, parcel);
}

bool scribe_has_failed(const struct scribe *scribe)
{
    return scribe->has_failed;
}

bool scribe_finish(struct scribe *scribe, struct scribe_outcome *outcome, GError **error)
{
    if (scribe->thread)
        g_thread_join(scribe->thread);
    bool is_written = !scribe->error;
    if (scribe->error)
        g_propagate_error(error, scribe->error);
    scribe->outcome.unfocused += scribe->unfocused;
    scribe->outcome.complaints = outcome->complaints;
    *outcome = scribe->outcome;
    if (outcome->complaints)
        g_ptr_array_extend_and_steal(outcome->complaints, scribe->complaints);
    else
        g_ptr_array_unref(scribe->complaints);
    g_clear_pointer(&scribe->focus, focus_filter_destroy);
    quality_meter_destroy(scribe->quality);
    drop_file(scribe);
    g_async_queue_unref(scribe->parcels);
    g_ptr_array_unref(scribe->warnings);
    g_free(scribe->command);
    g_free(scribe->program);
    g_free(scribe->directory);
    g_free(scribe);
    return is_written;
}
