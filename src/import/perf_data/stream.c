/*
 * perf empties one CPU's buffer after another, and marks the end of each round. Nothing that comes
 * after a round is older than all that came before that round, so two rounds at most are held.
 */
#include "import/perf_data/stream.h"

#include <zstd.h>

#include "base/containers/search.h"
#include "base/error.h"
#include "base/progress.h"

enum stream_record {
    FIRST_OF_PERF = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_END_OF_ROUND = 68,
    RECORD_HARDWARE_TRACE = 71,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED_ALIGNED = 83,
};

enum {
    UNPACKED_BLOCK = 1 << 18,
    COPY_OVERHEAD = 128, /* what holding a record costs beyond its bytes */
    MAX_COPIED = 1 << 30 /* for a file that marks no rounds */
};

struct waiting {
    struct perf_record record;
    void *copy; /* of its body, if that was unpacked */
};

struct stream {
    struct perf_data_head *head;
    perf_data_visitor *visit;
    void *context;
    const char *fault;

    GArray *waiting;
    size_t copied;
    uint64_t latest, latest_before_round;

    ZSTD_DStream *zstd;
    GByteArray *unpacked; /* a record may go on in the next compressed one */
};

static int compare_times(const void *a, const void *b)
{
    const struct waiting *left = a, *right = b;
    return COMPARE(left->record.time, right->record.time);
}

static void release(struct stream *stream, uint64_t time)
{
    g_array_sort(stream->waiting, compare_times);
    struct waiting *all = (void *)stream->waiting->data;
    size_t count = SEARCH_COUNT(stream->waiting->len, i, all[i].record.time <= time);
    for (size_t i = 0; i < count; i++) {
        stream->visit(stream->context, &all[i].record);
        stream->copied -= all[i].copy ? all[i].record.header.size + COPY_OVERHEAD : 0;
        g_free(all[i].copy);
    }
    if (count > 0)
        g_array_remove_range(stream->waiting, 0, count);
}

/* Fills in the event and the time. perf sees to it that all events have their id in one place. */
static void identify(struct perf_record *record, const struct perf_data_head *head)
{
    uint64_t id = perf_record_id(record, &perf_data_event(head, 0)->attribute);
    record->event = MAX(id_table_get(&head->event_ids, id, 0), 1) - 1;
    record->time = perf_record_time(record, &perf_data_event(head, record->event)->attribute);
    if (record->time == UINT64_MAX)
        record->time = 0;
}

static void hold(struct stream *stream, struct perf_record record, bool must_copy)
{
    if (stream->head->events->len == 0) {
        stream->fault = "has records before it has described any event";
        return;
    }
    identify(&record, stream->head);
    stream->latest = MAX(stream->latest, record.time);
    struct waiting waiting = {record, NULL};
    if (must_copy) {
        size_t size = cursor_left(&record.body);
        waiting.copy = g_malloc(record.header.size);
        waiting.record.body = cursor_over(memcpy(waiting.copy, record.body.next, size), size);
        stream->copied += record.header.size + COPY_OVERHEAD;
    }
    g_array_append_val(stream->waiting, waiting);
    if (stream->copied > MAX_COPIED)
        release(stream, UINT64_MAX);
}

/* False, and nothing is taken, unless a whole record comes next. */
static bool next_record(struct stream *stream, struct cursor *records, struct perf_record *record)
{
    struct cursor rest = *records;
    record->header.type = cursor_u32(&rest);
    record->header.misc = cursor_u16(&rest);
    record->header.size = cursor_u16(&rest);
    if (!rest.failed && record->header.size < sizeof record->header)
        stream->fault = "is damaged";
    record->body = cursor_slice(&rest, record->header.size - sizeof record->header);
    /* These two are followed by data that their size leaves out. */
    struct cursor body = record->body;
    if (record->header.type == RECORD_TRACING_DATA)
        cursor_bytes(&rest, cursor_u32(&body));
    else if (record->header.type == RECORD_HARDWARE_TRACE)
        cursor_bytes(&rest, cursor_u64(&body));
    if (rest.failed || stream->fault)
        return false;
    *records = rest;
    return true;
}

static void take(struct stream *stream, struct perf_record record, bool must_copy)
{
    if (record.header.type < FIRST_OF_PERF) {
        hold(stream, record, must_copy);
    } else if (record.header.type == RECORD_END_OF_ROUND) {
        release(stream, stream->latest_before_round);
        stream->latest_before_round = stream->latest;
    } else {
        perf_data_head_add(stream->head, record.header, record.body);
    }
}

static void unpack(struct stream *stream, struct cursor packed)
{
    GByteArray *bytes = stream->unpacked;
    ZSTD_inBuffer in = {packed.next, cursor_left(&packed), 0};
    for (bool is_full = true; !stream->fault && (is_full || in.pos < in.size);) {
        size_t kept = bytes->len;
        g_byte_array_set_size(bytes, kept + UNPACKED_BLOCK);
        ZSTD_outBuffer out = {bytes->data, bytes->len, kept};
        if (kept > MAX_COPIED || ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &in)))
            stream->fault = "has damaged compressed data";
        is_full = out.pos == out.size;
        struct cursor records = cursor_over(bytes->data, out.pos);
        for (struct perf_record record = {0}; next_record(stream, &records, &record);)
            take(stream, record, true);
        memmove(bytes->data, records.next, cursor_left(&records));
        g_byte_array_set_size(bytes, cursor_left(&records));
    }
}

const char *perf_data_stream(struct perf_data_head *head, perf_data_visitor *visit, void *context)
{
    g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(struct waiting));
    g_autoptr(GByteArray) unpacked = g_byte_array_new();
    struct stream stream = {head,
                            visit,
                            context,
                            .waiting = waiting,
                            .zstd = error_need_memory(ZSTD_createDStream()),
                            .unpacked = unpacked};
    struct cursor records = head->records;
    size_t size = cursor_left(&records);
    for (struct perf_record record = {0}; next_record(&stream, &records, &record);) {
        progress_report(records.next - head->records.next, size + 1);
        if (record.header.type == RECORD_COMPRESSED)
            unpack(&stream, record.body);
        else if (record.header.type == RECORD_COMPRESSED_ALIGNED)
            unpack(&stream, cursor_slice(&record.body, cursor_u64(&record.body)));
        else
            take(&stream, record, false);
    }
    release(&stream, UINT64_MAX);
    progress_report(size, size);
    ZSTD_freeDStream(stream.zstd);
    bool is_cut = cursor_left(&records) > 0 || unpacked->len > 0;
    return stream.fault ? stream.fault : is_cut ? "ends inside a record" : NULL;
}
