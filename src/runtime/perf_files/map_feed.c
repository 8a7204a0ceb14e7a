#include "runtime/perf_files/map_feed.h"

#include "base/clock.h"
#include "runtime/perf_files/untimed.h"

/* V8 holds the end of its dump in a buffer, for as long as it compiles nothing more. */
#define GAP_PATIENCE (50 * MILLISECOND)

void map_feed_init(struct map_feed *feed, struct runtime_process *process)
{
    *feed = (struct map_feed){.process = process,
                              .waiting = range_map_create(image_retain, image_release)};
    map_file_init(&feed->file, &process->target);
}

void map_feed_clear(struct map_feed *feed)
{
    map_file_clear(&feed->file);
    dialect_reader_clear(&feed->names);
    range_map_destroy(feed->waiting);
}

struct batch {
    struct map_feed *feed;
    GPtrArray *codes;
};

static bool is_in_place(const struct map_feed *feed, const struct perf_map_entry *entry,
                        const struct code_label *label)
{
    const struct code *known = address_space_code(&feed->process->space, entry->address);
    return known && known->address == entry->address && known->size == entry->size &&
           g_strcmp0(known->function.name, label->function.name) == 0;
}

static void add_to_batch(void *context, const struct perf_map_entry *entry)
{
    const struct batch *batch = context;
    struct map_feed *feed = batch->feed;
    struct code_label label = dialect_read(&feed->names, entry->name);
    bool may_be_known = feed->file.was_rewritten || feed->fills_only_gaps;
    if (entry->size == 0 || code_label_is_known(&label, feed->process) ||
        (may_be_known && is_in_place(feed, entry, &label)))
        return;
    struct code *code = code_label_create_code(&label, entry->address, entry->size);
    code->load_time = feed->last_poll;
    g_ptr_array_add(batch->codes, code);
}

static bool is_mapped(const struct map_feed *feed, const struct code *code)
{
    return address_space_mapping(&feed->process->space, code->address) != NULL;
}

static void publish(struct map_feed *feed, struct code *code)
{
    feed->has_ambiguous_code |= code->is_ambiguous;
    code->is_provisional = feed->fills_only_gaps;
    if (feed->fills_only_gaps)
        runtime_publish_in_gaps(feed->process, code);
    else
        runtime_publish(feed->process, code);
}

void map_feed_read(struct map_feed *feed, bool has_ended)
{
    uint64_t began = clock_now();
    g_autoptr(GPtrArray) codes = g_ptr_array_new_with_free_func(image_release);
    map_file_read(&feed->file, has_ended, add_to_batch, &(struct batch){feed, codes});
    /* In what was written before we came, the last word on each address stands. */
    if (feed->last_poll || !feed->process->was_running)
        feed->reused += untimed_mark_reuse(codes);
    feed->last_poll = began;

    for (size_t i = 0; i < codes->len; i++) {
        struct code *code = codes->pdata[i];
        if (is_mapped(feed, code) && !feed->fills_only_gaps)
            publish(feed, code);
        else
            range_map_insert(feed->waiting, code->address, code->address + code->size, code);
    }
}

/* Publishes the code that waits in a range, as far as it is mapped. */
static void release_waiting(struct map_feed *feed, uint64_t start, uint64_t end)
{
    for (const struct range *range;
         start < end && (range = range_map_next(feed->waiting, start)) && range->start < end;) {
        struct range piece = *range;
        start = piece.end;
        struct code *code = piece.value;
        if (!is_mapped(feed, code))
            continue;
        /* The lines that cut into it lie higher, so they follow it here as they did in the file. */
        if (piece.start == code->address)
            publish(feed, code);
        range_map_remove(feed->waiting, piece.start, piece.end);
    }
}

void map_feed_mapped(struct map_feed *feed, uint64_t start, uint64_t end)
{
    if (!feed->fills_only_gaps)
        release_waiting(feed, start, end);
}

void map_feed_fill_gap(struct map_feed *feed, uint64_t address)
{
    const struct range *range = range_map_find(feed->waiting, address);
    if (range && ((struct code *)range->value)->load_time + GAP_PATIENCE < feed->process->time)
        release_waiting(feed, address, address + 1);
}

void map_feed_fill_all_gaps(struct map_feed *feed)
{
    release_waiting(feed, 0, UINT64_MAX);
}

void map_feed_report(const struct map_feed *feed)
{
    struct runtime_host *host = feed->process->host;
    const struct map_file *file = &feed->file;
    if (file->objection)
        runtime_warn(host, "/tmp/%s %s, and was ignored; remove it and start the program again",
                     file->name, file->objection);
    g_autofree char *rejected = perf_map_describe_rejected(&file->reader);
    if (rejected)
        runtime_warn(host, "/tmp/%s: %s", file->name, rejected);
    bool is_ambiguous = feed->has_ambiguous_code && !feed->fills_only_gaps;
    g_autofree char *reuse = is_ambiguous ? perf_map_describe_reuse(feed->reused) : NULL;
    if (reuse)
        runtime_warn(host, "/tmp/%s: %s", file->name, reuse);
}
