#include "profile/recording/writer.h"

#include <string.h>

#include "base/binary/bytes.h"
#include "profile/recording/chunks.h"
#include "profile/recording/column_writer.h"
#include "profile/recording/format.h"

enum {
    FULL_CHUNK = 4 << 20,
    MAX_REMEMBERED = 1 << 16, /* strings and rows; one that is forgotten is just written again */
};

struct recording_writer {
    struct chunk_writer chunks;
    GByteArray *records, *payload;
    struct column_writer locations, renames, stacks, samples[PROFILE_MAX_STREAMS];
    size_t sample_count; /* since the last flush */
    uint32_t last_id[RECORD_TYPE_COUNT];
    int64_t last_times[PROFILE_MAX_STREAMS];
    bool has_states;

    GHashTable *string_ids;
    GStringChunk *strings;
    struct id_table key_ids, function_ids, source_ids, label_ids;
};

static void put_record(struct recording_writer *writer, enum recording_record type)
{
    bytes_put_uleb(writer->records, type);
    bytes_put_counted(writer->records, writer->payload->data, writer->payload->len);
    g_byte_array_set_size(writer->payload, 0);
}

static void put_numbers(GByteArray *bytes, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes_put_uleb(bytes, numbers[i]);
}

#define NUMBERS(...) (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / 8
#define PUT(bytes, ...) put_numbers(bytes, NUMBERS(__VA_ARGS__))

/* The arguments may write records of their own, since they are worked out first. */
#define PUT_ROW(writer, type, ...) \
    (PUT((writer)->payload, __VA_ARGS__), put_record(writer, type), ++(writer)->last_id[type])

static uint32_t string_id(struct recording_writer *writer, const char *text)
{
    if (!text || !*text)
        return 0;
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->string_ids, text));
    if (!id) {
        bytes_put_uleb(writer->records, RECORD_STRING);
        bytes_put_counted(writer->records, text, strlen(text));
        id = ++writer->last_id[RECORD_STRING];
        g_hash_table_insert(writer->string_ids, g_string_chunk_insert(writer->strings, text),
                            GUINT_TO_POINTER(id));
    }
    return id;
}

struct recording_writer *recording_writer_create(FILE *stream, const struct profile_info *info)
{
    struct recording_writer *writer = g_new(struct recording_writer, 1);
    *writer = (struct recording_writer){
        .chunks.stream = stream,
        .records = g_byte_array_new(),
        .payload = g_byte_array_new(),
        .last_id[RECORD_STACKS] = PROFILE_TRUNCATED_STACK,
        .has_states = info->is_wall,
        .string_ids = g_hash_table_new(g_str_hash, g_str_equal),
        .strings = g_string_chunk_new(1 << 16),
    };

    PUT_ROW(writer, RECORD_INFO, string_id(writer, info->command),
            string_id(writer, info->directory), string_id(writer, info->engine),
            string_id(writer, info->architecture), info->start_date, info->requested_hz,
            (info->has_times ? RECORDING_HAS_TIMES : 0) |
                (info->has_kernel_stacks ? RECORDING_HAS_KERNEL_STACKS : 0) |
                (info->is_wall ? RECORDING_IS_WALL : 0) |
                (info->is_weighted ? RECORDING_IS_WEIGHTED : 0),
            string_id(writer, info->focus), string_id(writer, info->program));
    return writer;
}

static void forget(struct recording_writer *writer)
{
    g_hash_table_remove_all(writer->string_ids);
    g_string_chunk_clear(writer->strings);
    id_table_clear(&writer->key_ids);
    id_table_clear(&writer->function_ids);
    id_table_clear(&writer->source_ids);
    id_table_clear(&writer->label_ids);
}

void recording_writer_destroy(struct recording_writer *writer)
{
    if (!writer)
        return;
    forget(writer);
    column_writer_clear(&writer->locations);
    column_writer_clear(&writer->renames);
    column_writer_clear(&writer->stacks);
    for (size_t i = 0; i < PROFILE_MAX_STREAMS; i++)
        column_writer_clear(&writer->samples[i]);
    g_hash_table_unref(writer->string_ids);
    g_string_chunk_free(writer->strings);
    g_byte_array_unref(writer->records);
    g_byte_array_unref(writer->payload);
    chunk_writer_clear(&writer->chunks);
    g_free(writer);
}

static uint64_t pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* A small number that stands for three others, so that a wide row fits an id_table's key. */
static uint32_t key_id(struct recording_writer *writer, uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t *id = id_table_slot(&writer->key_ids, pair(a, b), c);
    if (!*id)
        *id = writer->key_ids.count;
    return *id;
}

uint32_t recording_add_module(struct recording_writer *writer, struct profile_module module)
{
    return PUT_ROW(writer, RECORD_MODULE, string_id(writer, module.path),
                   string_id(writer, module.build_id));
}

uint32_t recording_add_function(struct recording_writer *writer, struct profile_function function)
{
    uint32_t name = string_id(writer, function.name), file = string_id(writer, function.file);
    uint32_t linkage_name = string_id(writer, function.linkage_name);
    uint32_t *id = id_table_slot(&writer->function_ids, pair(name, linkage_name),
                                 key_id(writer, file, function.line, function.module));
    if (!*id)
        *id = PUT_ROW(writer, RECORD_FUNCTION, name, linkage_name, file, function.line,
                      function.module, function.is_script ? RECORDING_IS_SCRIPT : 0);
    return *id;
}

uint32_t recording_add_source(struct recording_writer *writer, struct profile_source source)
{
    uint32_t file = string_id(writer, source.file);
    uint32_t *id = id_table_slot(&writer->source_ids, pair(source.function, source.caller),
                                 key_id(writer, file, source.line, 0));
    if (!*id)
        *id = PUT_ROW(writer, RECORD_SOURCE, source.function, source.caller, file, source.line);
    return *id;
}

uint32_t recording_add_code(struct recording_writer *writer, const struct profile_code *code)
{
    return PUT_ROW(writer, RECORD_CODE, code->function, code->module, code->pid, code->flags,
                   code->kind, string_id(writer, code->tier), code->address, code->size,
                   code->load_time, code->compile_id);
}

void recording_add_details(struct recording_writer *writer, uint32_t code,
                           const struct profile_code *details)
{
    if (details->bytes) {
        PUT(writer->payload, code);
        bytes_put_counted(writer->payload, g_bytes_get_data(details->bytes, NULL),
                          g_bytes_get_size(details->bytes));
        put_record(writer, RECORD_BYTES);
    }
    if (details->positions) {
        PUT(writer->payload, code, details->positions->len);
        struct profile_position last = {0};
        for (size_t i = 0; i < details->positions->len; i++) {
            struct profile_position next = g_array_index(details->positions, typeof(next), i);
            bytes_put_uleb(writer->payload, next.offset - last.offset);
            bytes_put_sleb(writer->payload, (int64_t)next.source - last.source);
            last = next;
        }
        put_record(writer, RECORD_POSITIONS);
    }
    if (details->notes) {
        PUT(writer->payload, code, details->notes->len);
        for (size_t i = 0; i < details->notes->len; i++) {
            struct profile_note note = g_array_index(details->notes, typeof(note), i);
            PUT(writer->payload, note.offset, note.size, note.kind, string_id(writer, note.text));
        }
        put_record(writer, RECORD_NOTES);
    }
    if (details->references) {
        PUT(writer->payload, code, details->references->len);
        for (size_t i = 0; i < details->references->len; i++) {
            struct profile_reference used = g_array_index(details->references, typeof(used), i);
            PUT(writer->payload, used.address, string_id(writer, used.name));
        }
        put_record(writer, RECORD_REFERENCES);
    }
}

void recording_add_unload(struct recording_writer *writer, uint32_t code, uint64_t time)
{
    PUT_ROW(writer, RECORD_UNLOAD, code, time);
}

void recording_add_source_file(struct recording_writer *writer, const char *path,
                               struct profile_source_file file)
{
    PUT_ROW(writer, RECORD_SOURCE_FILE, string_id(writer, path), file.size, file.crc32);
}

void recording_set_thread(struct recording_writer *writer, uint32_t id,
                          struct profile_thread thread)
{
    PUT_ROW(writer, RECORD_THREAD, id, thread.pid, thread.tid, string_id(writer, thread.name));
}

void recording_add_user(struct recording_writer *writer, uid_t user)
{
    PUT_ROW(writer, RECORD_USER, user);
}

void recording_add_warning(struct recording_writer *writer, const char *warning)
{
    PUT_ROW(writer, RECORD_WARNING, string_id(writer, warning));
}

uint32_t recording_add_location(struct recording_writer *writer, struct profile_location location)
{
    column_writer_add(&writer->locations, 0,
                      NUMBERS(location.code, location.offset, location.source, location.guessed));
    return ++writer->last_id[RECORD_LOCATIONS];
}

void recording_rename_location(struct recording_writer *writer, uint32_t id,
                               struct profile_location location)
{
    column_writer_add(&writer->renames, 0,
                      NUMBERS(id, location.code, location.offset, location.source));
}

uint32_t recording_add_stack(struct recording_writer *writer, uint32_t caller, uint32_t location)
{
    uint32_t id = ++writer->last_id[RECORD_STACKS];
    column_writer_add(&writer->stacks, 0, NUMBERS(id - caller, location));
    return id;
}

void recording_add_event(struct recording_writer *writer, const struct profile_event *event)
{
    PUT_ROW(writer, RECORD_EVENT, string_id(writer, event->name),
            event->is_clock ? RECORDING_IS_CLOCK : 0, event->period, event->precision);
    writer->has_states = true; /* columns are known by their place */
}

void recording_add_stream(struct recording_writer *writer, struct profile_stream stream)
{
    PUT_ROW(writer, RECORD_STREAM, string_id(writer, stream.name), string_id(writer, stream.unit));
}

uint32_t recording_add_label(struct recording_writer *writer, struct profile_label label)
{
    uint32_t key = string_id(writer, label.key), value = string_id(writer, label.value);
    uint32_t *id = id_table_slot(&writer->label_ids, pair(key, value), label.next);
    if (!*id)
        *id = PUT_ROW(writer, RECORD_LABEL, key, value, label.next);
    return *id;
}

void recording_add_sample(struct recording_writer *writer, const struct profile_sample *sample)
{
    struct column_writer *table = &writer->samples[sample->stream];
    int64_t time = sample->time / RECORDING_TIME_UNIT, *last = &writer->last_times[sample->stream];
    bytes_put_sleb(column_writer_column(table, 0), time - *last);
    *last = time;
    column_writer_add(table, 1, NUMBERS(sample->thread, sample->stack, sample->weight));
    if (sample->stream || writer->has_states)
        bytes_put_uleb(column_writer_column(table, 4),
                       sample->stream ? sample->labels : sample->state);
    for (size_t i = 0; !sample->stream && i < writer->last_id[RECORD_EVENT]; i++)
        bytes_put_uleb(column_writer_column(table, 5), sample->counts ? sample->counts[i] : 0);
    writer->sample_count++;
}

void recording_add_marker(struct recording_writer *writer, const struct profile_marker *marker)
{
    PUT_ROW(writer, RECORD_MARKER, marker->kind, marker->pid, marker->time, marker->duration,
            marker->count, marker->code, string_id(writer, marker->detail), marker->offset,
            marker->source);
}

bool recording_is_full(const struct recording_writer *writer)
{
    const size_t typical_row = 6;
    return writer->records->len + typical_row * (writer->stacks.rows + writer->sample_count) >
           FULL_CHUNK;
}

static void put_columns(struct recording_writer *writer, enum recording_record type,
                        struct column_writer *table)
{
    if (table->rows == 0)
        return;
    column_writer_move(table, writer->payload);
    put_record(writer, type);
}

bool recording_flush(struct recording_writer *writer, const struct profile_totals *totals,
                     bool is_last)
{
    put_columns(writer, RECORD_LOCATIONS, &writer->locations);
    put_columns(writer, RECORD_RENAMES, &writer->renames);
    put_columns(writer, RECORD_STACKS, &writer->stacks);
    put_columns(writer, RECORD_SAMPLES, &writer->samples[0]);
    for (uint32_t stream = 1; stream < PROFILE_MAX_STREAMS; stream++) {
        if (writer->samples[stream].rows > 0)
            PUT(writer->payload, stream);
        put_columns(writer, RECORD_STREAM_SAMPLES, &writer->samples[stream]);
    }
    writer->sample_count = 0;
    put_numbers(writer->payload, (const uint64_t *)totals, sizeof *totals / sizeof(uint64_t));
    put_record(writer, RECORD_TOTALS);
    if (is_last)
        put_record(writer, RECORD_END);
    if (g_hash_table_size(writer->string_ids) > MAX_REMEMBERED ||
        writer->source_ids.count + writer->label_ids.count > 4 * MAX_REMEMBERED)
        forget(writer);
    bool written = chunk_write(&writer->chunks, writer->records);
    g_byte_array_set_size(writer->records, 0);
    return written;
}
