#include "profile/recording/sample_records.h"

#include "profile/recording/chunks.h"
#include "profile/recording/fields.h"

#define LONGEST_TIME (UINT64_C(1) << 50)

enum column {
    TIME,
    THREAD,
    STACK,
    WEIGHT,
    STATE,
    COUNTS,
    LABELS = STATE, /* outside the main stream */
};

void sample_decoder_begin(struct sample_decoder *decoder, enum recording_record type,
                          struct cursor payload)
{
    decoder->stream = type == RECORD_SAMPLES ? 0 : field_id(&payload, decoder->tables.streams);
    decoder->left = field_columns(&payload, decoder->columns, SAMPLE_COLUMNS);
    decoder->has_failed |= payload.failed;
}

static bool decode(struct sample_decoder *decoder, struct profile_sample *sample)
{
    const struct sample_tables *tables = &decoder->tables;
    struct cursor *columns = decoder->columns;
    uint64_t *time = &decoder->times[decoder->stream];
    bool is_main = decoder->stream == 0;
    *time = field_below(&columns[TIME], *time + cursor_sleb(&columns[TIME]), LONGEST_TIME);
    *sample = (struct profile_sample){
        .time = *time * RECORDING_TIME_UNIT,
        .thread = field_id(&columns[THREAD], tables->threads),
        .stack = field_id(&columns[STACK], tables->stacks),
        .weight = field_below(&columns[WEIGHT], field_number(&columns[WEIGHT]),
                              is_main ? UINT32_MAX : INT64_MAX),
        .stream = decoder->stream,
        .counts = sample->counts,
    };
    if (!is_main)
        sample->labels = field_optional_id(&columns[LABELS], tables->labels);
    else if (cursor_left(&columns[STATE]))
        sample->state =
            field_below(&columns[STATE], field_number(&columns[STATE]), THREAD_STATE_COUNT);
    for (size_t i = 0; i < tables->event_count; i++)
        sample->counts[i] = is_main ? field_number(&columns[COUNTS]) : 0;
    return !field_any_failed(columns, SAMPLE_COLUMNS);
}

size_t sample_decoder_read(struct sample_decoder *decoder, struct profile_sample *samples,
                           size_t room)
{
    size_t wanted = decoder->has_failed ? 0 : MIN(room, decoder->left), count = 0;
    while (count < wanted && decode(decoder, &samples[count]))
        count++;
    decoder->has_failed |= count < wanted;
    decoder->left -= count;
    return count;
}

struct file_store {
    struct sample_store store;
    GBytes *content;
    bool is_mapped;
    GArray *chunk_offsets; /* of size_t */
    struct sample_tables tables;
    uint64_t count;
};

struct pass {
    const struct file_store *file;
    struct chunk_reader chunks;
    size_t next_chunk;
    struct cursor records;
    struct sample_decoder decoder;
    uint64_t left;
};

static void *open_pass(const struct sample_store *store)
{
    const struct file_store *file = (const struct file_store *)store;
    struct pass *pass = g_new(struct pass, 1);
    *pass = (struct pass){file, chunk_reader_make(file->content, file->is_mapped),
                          .records = cursor_over(NULL, 0), .decoder.tables = file->tables,
                          .left = file->count};
    return pass;
}

static bool begin_next_record(struct pass *pass)
{
    const GArray *offsets = pass->file->chunk_offsets;
    if (!cursor_left(&pass->records)) {
        if (pass->next_chunk == offsets->len)
            return false;
        chunk_reader_seek(&pass->chunks, g_array_index(offsets, size_t, pass->next_chunk++));
        if (chunk_reader_next(&pass->chunks, &pass->records) != CHUNK_WHOLE)
            return false;
    }
    uint64_t type = cursor_uleb(&pass->records);
    struct cursor payload = cursor_slice(&pass->records, cursor_uleb(&pass->records));
    if (record_holds_samples(type))
        sample_decoder_begin(&pass->decoder, type, payload);
    return !pass->decoder.has_failed;
}

static size_t read_samples(void *state, struct profile_sample *samples, size_t room)
{
    struct pass *pass = state;
    size_t count = 0;
    while (pass->left > 0 &&
           !(count = sample_decoder_read(&pass->decoder, samples, MIN(room, pass->left))))
        if (!begin_next_record(pass))
            g_error("a recording changed while it was being read; try again");
    pass->left -= count;
    return count;
}

static void close_pass(void *state)
{
    chunk_reader_clear(&((struct pass *)state)->chunks);
    g_free(state);
}

static void destroy(struct sample_store *store)
{
    struct file_store *file = (struct file_store *)store;
    g_bytes_unref(file->content);
    g_array_unref(file->chunk_offsets);
    g_array_unref(file->tables.threads);
    g_array_unref(file->tables.stacks);
    g_array_unref(file->tables.streams);
    g_array_unref(file->tables.labels);
    g_free(file);
}

struct sample_store *sample_records_store(GBytes *content, bool is_mapped, GArray *chunk_offsets,
                                          struct sample_tables tables, uint64_t count)
{
    struct file_store *file = g_new(struct file_store, 1);
    *file = (struct file_store){
        {open_pass, read_samples, close_pass, destroy},
        g_bytes_ref(content),
        is_mapped,
        g_array_ref(chunk_offsets),
        {g_array_ref(tables.threads), g_array_ref(tables.stacks), g_array_ref(tables.streams),
         g_array_ref(tables.labels), tables.event_count},
        count,
    };
    return &file->store;
}
