/* pprof. Samples of time become the main stream, and every other type of sample a stream beside it.
 */
#include "base/binary/bytes.h"
#include "base/clock.h"
#include "base/containers/each.h"
#include "base/error.h"
#include "base/streams.h"
#include "export/pprof_fields.h"
#include "import/import.h"
#include "import/named_frames.h"
#include "import/pprof/protobuf.h"
#include "profile/samples/array_store.h"

enum {
    TAG_COUNT = PROFILE_DEFAULT_TYPE + 1,
    LEFT_OUT = UINT16_MAX,
};

struct reader {
    struct named_frames frames;
    GArray *parts[TAG_COUNT];    /* of struct cursor, by their tag in the profile */
    uint64_t numbers[TAG_COUNT]; /* likewise */
    GPtrArray *strings;
    GHashTable *mappings, *functions; /* their cursors, by their ids */
    struct id_table locations, threads;
    GArray *streams; /* of uint16_t, by column */
};

static void reader_clear(struct reader *reader)
{
    named_frames_clear(&reader->frames);
    for (size_t tag = 0; tag < TAG_COUNT; tag++)
        g_array_unref(reader->parts[tag]);
    g_ptr_array_unref(reader->strings);
    g_hash_table_unref(reader->mappings);
    g_hash_table_unref(reader->functions);
    id_table_clear(&reader->locations);
    id_table_clear(&reader->threads);
    g_array_unref(reader->streams);
}

/* It has no magic number, but a type of sample and an empty first string. */
static enum import_confidence recognize(GBytes *content)
{
    struct cursor message = cursor_of(content);
    bool has_type = false, has_strings = false;
    for (struct protobuf_field field; protobuf_next(&message, &field);) {
        if (field.tag == 0 || field.tag > 2 * TAG_COUNT ||
            (field.tag <= PROFILE_STRING && !field.is_counted) ||
            (field.tag == PROFILE_STRING && !has_strings && cursor_left(&field.bytes)))
            return IMPORT_NO;
        has_type |= field.tag == PROFILE_SAMPLE_TYPE;
        has_strings |= field.tag == PROFILE_STRING;
    }
    return has_type && has_strings ? IMPORT_CERTAIN : IMPORT_NO;
}

static const char *string_at(const struct reader *reader, uint64_t index)
{
    return reader->strings->pdata[index < reader->strings->len ? index : 0];
}

static void index_by_id(GHashTable *table, GArray *parts)
{
    uint64_t numbers[2];
    FOR_EACH_IN (parts, struct cursor, part) {
        protobuf_read_numbers(*part, numbers, G_N_ELEMENTS(numbers));
        g_hash_table_insert(table, GSIZE_TO_POINTER(numbers[1]), part);
    }
}

static void read_entry(GHashTable *table, uint64_t id, uint64_t numbers[static TAG_COUNT])
{
    const struct cursor *part = g_hash_table_lookup(table, GSIZE_TO_POINTER(id));
    protobuf_read_numbers(part ? *part : cursor_over(NULL, 0), numbers, TAG_COUNT);
}

static struct named_frame frame_of(const struct reader *reader, struct cursor line,
                                   const char *module)
{
    uint64_t place[TAG_COUNT], function[TAG_COUNT];
    protobuf_read_numbers(line, place, TAG_COUNT);
    read_entry(reader->functions, place[LINE_FUNCTION], function);
    const char *name = string_at(reader, function[FUNCTION_NAME] ?: function[FUNCTION_SYSTEM_NAME]);
    bool is_unknown = !*name || g_str_has_prefix(name, "[unknown");
    return (struct named_frame){*name ? name
                                      : profile_string(reader->frames.profile, "[unknown]", 9),
                                module,
                                string_at(reader, function[FUNCTION_FILE]),
                                function[FUNCTION_LINE],
                                place[LINE_NUMBER],
                                .kind = is_unknown ? CODE_UNKNOWN : named_frames_kind_of(module)};
}

/* Its lines run from the innermost inlined call outwards. */
static void read_location(struct reader *reader, struct cursor message)
{
    uint64_t numbers[TAG_COUNT], mapping[TAG_COUNT];
    protobuf_read_numbers(message, numbers, TAG_COUNT);
    read_entry(reader->mappings, numbers[LOCATION_MAPPING], mapping);
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(struct cursor));
    for (struct protobuf_field field; protobuf_next(&message, &field);)
        if (field.tag == LOCATION_LINE)
            g_array_append_val(lines, field.bytes);
    if (lines->len == 0)
        g_array_append_vals(lines, (struct cursor[]){cursor_over(NULL, 0)}, 1);
    uint32_t location = 0;
    for (size_t i = lines->len; i-- > 0;)
        location = named_frames_add(&reader->frames,
                                    frame_of(reader, g_array_index(lines, struct cursor, i),
                                             string_at(reader, mapping[MAPPING_FILE])),
                                    location);
    *id_table_slot(&reader->locations, numbers[LOCATION_ID], 0) = location;
}

static struct profile_stream type_at(const struct reader *reader, size_t tag, size_t index)
{
    uint64_t numbers[TYPE_UNIT + 1] = {0};
    if (index < reader->parts[tag]->len)
        protobuf_read_numbers(g_array_index(reader->parts[tag], struct cursor, index), numbers,
                              G_N_ELEMENTS(numbers));
    return (struct profile_stream){string_at(reader, numbers[TYPE_NAME]),
                                   string_at(reader, numbers[TYPE_UNIT])};
}

static void add_stream(const struct reader *reader, size_t column)
{
    GArray *streams = reader->frames.profile->streams;
    struct profile_stream type = type_at(reader, PROFILE_SAMPLE_TYPE, column);
    uint16_t *stream = &g_array_index(reader->streams, uint16_t, column);
    if (*stream != LEFT_OUT || streams->len == PROFILE_MAX_STREAMS)
        return;
    if (!g_str_equal(type.unit, UNIT_BYTES) && !g_str_equal(type.unit, UNIT_NANOSECONDS))
        type.unit = UNIT_COUNT;
    *stream = streams->len;
    g_array_append_val(streams, type);
}

/* A time that is only the samples times their period would say the same again. */
static void choose_streams(const struct reader *reader)
{
    struct profile *profile = reader->frames.profile;
    size_t count = reader->parts[PROFILE_SAMPLE_TYPE]->len, usual = count - 1;
    struct profile_stream pace = type_at(reader, PROFILE_PERIOD_TYPE, 0);
    uint64_t period = reader->numbers[PROFILE_PERIOD];
    bool has_main = false;
    for (size_t i = 0; i < count; i++) {
        const char *name = type_at(reader, PROFILE_SAMPLE_TYPE, i).name;
        bool is_main = !has_main && g_str_equal(name, "samples");
        g_array_append_val(reader->streams, (uint16_t){is_main ? 0 : LEFT_OUT});
        has_main |= is_main;
        usual =
            *name && name == string_at(reader, reader->numbers[PROFILE_DEFAULT_TYPE]) ? i : usual;
    }
    if (has_main && period && period <= SECOND && g_str_equal(pace.unit, UNIT_NANOSECONDS))
        profile->info.requested_hz = (SECOND + period / 2) / period;
    for (size_t i = 0; i <= count; i++) {
        size_t column = i ? i - 1 : usual;
        if (!profile->info.requested_hz ||
            type_at(reader, PROFILE_SAMPLE_TYPE, column).name != pace.name)
            add_stream(reader, column);
    }
}

static void read_label(const struct reader *reader, struct cursor message,
                       struct profile_thread *thread)
{
    uint64_t label[LABEL_NUMBER + 1];
    protobuf_read_numbers(message, label, G_N_ELEMENTS(label));
    const char *key = string_at(reader, label[LABEL_KEY]);
    if (g_str_equal(key, "thread") || g_str_equal(key, "thread_name"))
        thread->name = string_at(reader, label[LABEL_TEXT]);
    else if (g_str_equal(key, "pid"))
        thread->pid = label[LABEL_NUMBER];
    else if (g_str_equal(key, "tid"))
        thread->tid = label[LABEL_NUMBER];
}

static uint32_t stack_of(const struct reader *reader, const GArray *ids)
{
    struct profile *profile = reader->frames.profile;
    uint32_t stack = 0;
    for (size_t i = ids->len; i-- > 0;) {
        uint32_t location = id_table_get(&reader->locations, g_array_index(ids, uint64_t, i), 0);
        const struct profile_code *code =
            profile_code(profile, profile_location(profile, location)->code);
        bool is_cut = !location ||
                      g_str_equal(profile_function(profile, code->function)->name, "[truncated]");
        stack = is_cut ? PROFILE_TRUNCATED_STACK : profile_intern_stack(profile, stack, location);
    }
    return stack ?: PROFILE_TRUNCATED_STACK;
}

static bool read_sample(struct reader *reader, struct cursor message, struct sample_store *store,
                        GError **error)
{
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(uint64_t));
    struct profile_thread thread = {0};
    for (struct protobuf_field field; protobuf_next(&message, &field);) {
        if (field.tag == SAMPLE_LABEL)
            read_label(reader, field.bytes, &thread);
        else if (field.tag == SAMPLE_LOCATIONS || field.tag == SAMPLE_VALUES)
            protobuf_append_numbers(field, field.tag == SAMPLE_VALUES ? values : ids);
    }
    if (message.failed || values->len != reader->streams->len)
        return error_set(error, "it is damaged: a sample lacks a value for each type");
    struct profile_sample sample = {.stack = stack_of(reader, ids)};
    if (thread.name || thread.tid) {
        uint32_t *id = id_table_slot(&reader->threads, (uintptr_t)thread.name, thread.tid);
        sample.thread = *id = *id ?: profile_add_thread(reader->frames.profile, thread);
    }
    for (size_t i = 0; i < values->len; i++) {
        sample.weight = g_array_index(values, uint64_t, i);
        sample.stream = g_array_index(reader->streams, uint16_t, i);
        if ((int64_t)sample.weight < 0)
            return error_set(error, "it has negative values, as a difference of two profiles does; "
                                    "give those two to 'jitscope diff'");
        if (sample.weight && sample.stream != LEFT_OUT)
            array_store_add(store, &sample);
    }
    return true;
}

static bool read_pprof(const struct import_input *input, struct profile *profile, GError **error)
{
    AUTO_CLEAR(reader) reader = {{.profile = profile},
                                 .strings = g_ptr_array_new(),
                                 g_hash_table_new(NULL, NULL),
                                 g_hash_table_new(NULL, NULL),
                                 .streams = g_array_new(false, false, sizeof(uint16_t))};
    for (size_t tag = 0; tag < TAG_COUNT; tag++)
        reader.parts[tag] = g_array_new(false, false, sizeof(struct cursor));
    struct cursor message = cursor_of(input->content);
    protobuf_read_numbers(message, reader.numbers, TAG_COUNT);
    for (struct protobuf_field field; protobuf_next(&message, &field);)
        if (field.is_counted && field.tag < TAG_COUNT)
            g_array_append_val(reader.parts[field.tag], field.bytes);
    if (message.failed)
        return error_set(error, "it is cut short or damaged; write it again");

    FOR_EACH_IN (reader.parts[PROFILE_STRING], struct cursor, text)
        g_ptr_array_add(reader.strings, (char *)profile_string(profile, (const char *)text->next,
                                                               cursor_left(text)));
    index_by_id(reader.mappings, reader.parts[PROFILE_MAPPING]);
    index_by_id(reader.functions, reader.parts[PROFILE_FUNCTION]);
    FOR_EACH_IN (reader.parts[PROFILE_LOCATION], struct cursor, location)
        read_location(&reader, *location);
    choose_streams(&reader);
    profile->info.engine = "pprof";
    profile->info.start_date = MIN(reader.numbers[PROFILE_TIME], INT64_MAX);
    profile->totals.duration = MIN(reader.numbers[PROFILE_DURATION], INT64_MAX);
    struct sample_store *store = array_store_create(0);
    samples_add_store(profile->samples, store);
    FOR_EACH_IN (reader.parts[PROFILE_SAMPLE], struct cursor, sample)
        if (!read_sample(&reader, *sample, store, error))
            return false;
    return true;
}

const struct import_reader reader_pprof = {"pprof", recognize, read_pprof};
