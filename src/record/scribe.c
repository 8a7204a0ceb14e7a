#include "record/scribe.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "base/output_file.h"
#include "record/code_store.h"

/* What a kill can cost. */
#define FLUSH_INTERVAL (400 * MILLISECOND)

struct scribe {
    GThread *thread;
    GAsyncQueue *parcels;
    char *path;
    struct recording_writer *writer;
    struct code_store *codes;
    uint64_t start_time, next_flush;
    GError *error;
    atomic_bool has_failed;
};

static void write_item(struct scribe *scribe, const struct item *item)
{
    struct profile_sample sample;
    switch (item->type) {
    case ITEM_LOAD:
        code_store_load(scribe->codes, item);
        break;
    case ITEM_UNLOAD:
        code_store_unload(scribe->codes, item);
        break;
    case ITEM_SITE:
        code_store_site(scribe->codes, item);
        break;
    case ITEM_STACK:
        recording_add_stack(scribe->writer, item->stack.caller, item->stack.site);
        break;
    case ITEM_THREAD:
        recording_set_thread(scribe->writer, item->thread.id,
                             (struct profile_thread){item->pid, item->thread.tid, item->text});
        break;
    case ITEM_SAMPLE:
        sample = item->sample;
        sample.time -= MIN(sample.time, scribe->start_time);
        recording_add_sample(scribe->writer, &sample);
        break;
    case ITEM_WARNING:
        recording_add_warning(scribe->writer, item->text);
        break;
    }
}

static void flush(struct scribe *scribe, const struct profile_totals *totals, bool is_last)
{
    if (!scribe->has_failed && !recording_flush(scribe->writer, totals, is_last))
        scribe->has_failed = !output_file_failed(scribe->path, &scribe->error);
    scribe->next_flush = clock_now() + FLUSH_INTERVAL;
}

static void *run(void *context)
{
    struct scribe *scribe = context;
    for (bool is_last = false; !is_last;) {
        struct parcel *parcel = g_async_queue_pop(scribe->parcels);
        for (size_t i = 0; i < parcel->items->len && !scribe->has_failed; i++) {
            write_item(scribe, &g_array_index(parcel->items, struct item, i));
            if (recording_is_full(scribe->writer))
                flush(scribe, &parcel->totals, false);
        }
        is_last = parcel->is_last;
        if (is_last || clock_now() >= scribe->next_flush)
            flush(scribe, &parcel->totals, is_last);
        parcel_destroy(parcel);
    }
    return NULL;
}

struct scribe *scribe_start(FILE *stream, const char *path, const struct profile_info *info,
                            uint64_t start_time, GError **error)
{
    struct scribe *scribe = g_new(struct scribe, 1);
    *scribe = (struct scribe){
        .parcels = g_async_queue_new(), .path = g_strdup(path), .start_time = start_time};
    scribe->writer = recording_writer_create(stream, info);
    scribe->codes = code_store_create(scribe->writer, start_time);
    flush(scribe, &(struct profile_totals){0}, false);
    if (scribe->has_failed) {
        scribe_finish(scribe, error);
        return NULL;
    }
    scribe->thread = g_thread_new("name", run, scribe);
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

bool scribe_finish(struct scribe *scribe, GError **error)
{
    if (scribe->thread)
        g_thread_join(scribe->thread);
    bool is_written = !scribe->error;
    if (scribe->error)
        g_propagate_error(error, scribe->error);
    code_store_destroy(scribe->codes);
    recording_writer_destroy(scribe->writer);
    g_async_queue_unref(scribe->parcels);
    g_free(scribe->path);
    g_free(scribe);
    return is_written;
}
