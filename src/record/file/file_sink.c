#include "record/file/file_sink.h"

#include <stdatomic.h>

#include "record/file/thread_rows.h"

enum {
    FULL_BATCH = 1 << 13,
    /* The write stage keeps a little for each number, so now and then they start again. */
    MOST_STACKS = 1 << 22,
};

struct file_sink {
    FILE *stream;
    const char *path;
    const struct series *series;
    struct write_stage *stage;
    struct write_stage_outcome outcome;

    struct write_batch *batch; /* being filled */
    struct stack_table stacks;
    struct thread_rows threads;
    size_t counts_size;
    struct profile_totals totals;

    atomic_bool may_move_on;
    uint64_t next_file, horizon; /* the first is 0 if there will be none */
    bool lists_code;             /* a file has just begun */
};

struct file_sink *file_sink_create(FILE *stream, const char *path, const struct series *series)
{
    struct file_sink *file = g_new(struct file_sink, 1);
    *file = (struct file_sink){stream, path, series, .batch = write_batch_create(),
                               .threads = thread_rows_make()};
    return file;
}

static bool begin(void *context, const struct sink_header *header, GError **error)
{
    struct file_sink *file = context;
    const struct series *series = file->series;
    file->counts_size = header->event_count * sizeof(uint64_t);
    file->horizon = series && series->horizon ? header->start_time + series->horizon : UINT64_MAX;
    if (series && header->start_time + series->interval < file->horizon)
        file->next_file = header->start_time + series->interval;
    file->stage = write_stage_start(file->stream, file->path, header, series, error);
    return file->stage;
}

static bool has_failed(void *context)
{
    return write_stage_has_failed(((struct file_sink *)context)->stage);
}

static void send(struct file_sink *file, enum write_batch_end end)
{
    file->batch->totals = file->totals;
    file->batch->end = end;
    write_stage_send(file->stage, file->batch);
    file->batch = write_batch_create();
}

static void load(void *context, struct runtime_process *process, struct code *code, bool is_late)
{
    struct item item = {ITEM_LOAD, process->target.pid, image_retain(code), .is_late = is_late,
                        .user = process->target.uid};
    if (is_late) {
        code_complete(code, target_memory(&process->target));
        item.mappings = address_space_share_mappings(&process->space);
    }
    write_batch_add(((struct file_sink *)context)->batch, &item);
}

static void unload(void *context, struct code *code, uint64_t time)
{
    write_batch_add(((struct file_sink *)context)->batch,
                    &(struct item){ITEM_UNLOAD, .image = image_retain(code), .unload_time = time});
}

static void mark(void *context, struct runtime_process *process,
                 const struct runtime_marker *marker)
{
    write_batch_add(((struct file_sink *)context)->batch,
                    &(struct item){ITEM_MARKER, process->target.pid, image_retain(marker->code),
                                   .marker = {marker->kind, marker->count, marker->time,
                                              marker->duration, marker->offset, marker->has_offset},
                                   .text = g_strdup(marker->detail)});
}

static void warn(void *context, const char *warning)
{
    write_batch_add(((struct file_sink *)context)->batch,
                    &(struct item){ITEM_WARNING, .text = g_strdup(warning)});
}

static void take_sample(void *context, const struct sink_sample *sample)
{
    struct file_sink *file = context;
    struct thread_entry *thread = thread_rows_use(&file->threads, &sample->thread, file->batch);
    struct item item = {ITEM_SAMPLE, .sample = {sample->time, thread->row, .weight = sample->weight,
                                                .state = sample->state, .stream = sample->stream}};
    item.sample.stack =
        stack_table_intern(&file->stacks, &sample->stack, &thread->trail, file->batch);
    item.sample.counts = sample->counts ? g_memdup2(sample->counts, file->counts_size) : NULL;
    item.labels = g_strdupv((char **)sample->labels);
    write_batch_add(file->batch, &item);
}

static void rename_thread(void *context, const struct sink_thread *thread)
{
    struct file_sink *file = context;
    thread_rows_rename(&file->threads, thread, file->batch);
}

static void forget(void *context, pid_t pid, pid_t tid)
{
    thread_rows_forget(&((struct file_sink *)context)->threads, pid, tid);
}

/* Sampling never stops for it. We forget what we have sent, and so send again what is needed. */
static void begin_next_file(struct file_sink *file, uint64_t time)
{
    uint64_t interval = file->series->interval;
    send(file, WRITE_BATCH_ENDS_FILE);
    stack_table_restart(&file->stacks);
    thread_rows_restart(&file->threads);
    file->lists_code = true;
    file->next_file += ((time - file->next_file) / interval + 1) * interval;
    file->next_file = file->next_file < file->horizon ? file->next_file : 0;
}

static uint64_t sum_up(void *context, const struct profile_totals *totals, uint64_t time,
                       bool is_last)
{
    struct file_sink *file = context;
    file->totals = *totals;
    if (file->next_file && time >= file->next_file && file->may_move_on && !is_last)
        begin_next_file(file, time);
    else
        send(file, WRITE_BATCH_GOES_ON);
    return file->next_file;
}

/* Sampled or not: a listing names its callees by these. */
static void visit(void *context, struct runtime_process *process)
{
    struct file_sink *file = context;
    const struct range_map *codes = process->space.codes->map;
    for (const struct range *range = file->lists_code ? range_map_next(codes, 0) : NULL; range;
         range = range_map_next(codes, range->end))
        write_batch_add(file->batch, &(struct item){ITEM_RESIDENT, process->target.pid,
                                                    .image = image_retain(range->value)});
}

static void end_round(void *context)
{
    struct file_sink *file = context;
    file->lists_code = false;
    if (file->stacks.stack_count >= MOST_STACKS) {
        send(file, WRITE_BATCH_ENDS_NUMBERS);
        stack_table_restart(&file->stacks);
    } else if (file->batch->items->len >= FULL_BATCH) {
        send(file, WRITE_BATCH_GOES_ON);
    }
}

const struct sink_type file_sink_type = {
    .begin = begin,
    .has_failed = has_failed,
    .load = load,
    .unload = unload,
    .mark = mark,
    .warn = warn,
    .sample = take_sample,
    .rename = rename_thread,
    .forget = forget,
    .sum_up = sum_up,
    .visit = visit,
    .end_round = end_round,
};

void file_sink_allow_next_file(struct file_sink *file)
{
    file->may_move_on = true;
}

bool file_sink_finish(struct file_sink *file, GError **error)
{
    if (!file->stage)
        return true;
    send(file, WRITE_BATCH_ENDS_ALL);
    return write_stage_finish(g_steal_pointer(&file->stage), &file->outcome, error);
}

const struct write_stage_outcome *file_sink_outcome(const struct file_sink *file)
{
    return &file->outcome;
}

void file_sink_destroy(struct file_sink *file)
{
    file_sink_finish(file, NULL);
    g_clear_pointer(&file->outcome.complaints, g_ptr_array_unref);
    write_batch_destroy(file->batch);
    stack_table_clear(&file->stacks);
    thread_rows_clear(&file->threads);
    g_free(file);
}
