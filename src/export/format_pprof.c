/*
 * pprof: one gzipped protocol buffer, perftools.profiles.Profile. Its fields may come in any order,
 * so each string, function and location is written when it is first needed. Parca wants the ids
 * of each table to count 1, 2, 3 in the order of the file, so they are not the profile's.
 */
#include <string.h>

#include "base/binary/bytes.h"
#include "base/streams.h"
#include "export/export.h"
#include "export/function_list.h"
#include "export/pprof_fields.h"
#include "export/sums.h"
#include "profile/streams.h"

enum {
    WIRE_NUMBER = 0,
    WIRE_COUNTED = 2
};

/* Readers add up equal samples, so sums need only be kept while there is room. */
enum {
    MOST_SUMS = 1 << 18
};

struct writer {
    const struct profile *profile;
    FILE *stream;
    struct text_table strings; /* an index is one less than the number */
    struct function_list functions;
    uint32_t *mapping_ids;  /* for each module */
    uint32_t *location_ids; /* for each location; 0 until it is written */
    uint32_t mapping_count, location_count;
};

/* A sample has a value for each of these. */
struct columns {
    struct measures measures;
    size_t of_stream[PROFILE_MAX_STREAMS]; /* from 1; 0 if it is left out */
};

/* The samples that differ only in their time. */
struct sum {
    uint32_t stack, thread, labels;
    enum thread_state state;
    uint64_t values[]; /* one for each measure */
};

static void put_number(GByteArray *message, unsigned field, uint64_t value)
{
    bytes_put_uleb(message, field << 3 | WIRE_NUMBER);
    bytes_put_uleb(message, value);
}

static void put_bytes(GByteArray *message, unsigned field, const void *bytes, size_t size)
{
    bytes_put_uleb(message, field << 3 | WIRE_COUNTED);
    bytes_put_counted(message, bytes, size);
}

/* These three free the part that they are given. */
static void put_part(GByteArray *message, unsigned field, GByteArray *part)
{
    put_bytes(message, field, part->data, part->len);
    g_byte_array_unref(part);
}

static void write_fields(const struct writer *writer, GByteArray *fields)
{
    fwrite(fields->data, 1, fields->len, writer->stream);
    g_byte_array_unref(fields);
}

static void write_part(const struct writer *writer, unsigned field, GByteArray *part)
{
    GByteArray *fields = g_byte_array_new();
    put_part(fields, field, part);
    write_fields(writer, fields);
}

static size_t string_index(struct writer *writer, const char *text)
{
    uint32_t known = writer->strings.count;
    uint32_t index = text_table_number(text_table_add(&writer->strings, text, strlen(text))) - 1;
    if (index == known) {
        GByteArray *fields = g_byte_array_new();
        put_bytes(fields, PROFILE_STRING, text, strlen(text));
        write_fields(writer, fields);
    }
    return index;
}

static void put_string(struct writer *writer, GByteArray *message, unsigned field, const char *text)
{
    put_number(message, field, string_index(writer, text));
}

static void write_type(struct writer *writer, unsigned field, struct measure measure)
{
    GByteArray *type = g_byte_array_new();
    put_string(writer, type, TYPE_NAME, measure.name);
    put_string(writer, type, TYPE_UNIT, measure.unit);
    write_part(writer, field, type);
}

/* Go's names, which readers know. */
static const char *type_name(const char *stream)
{
    return g_str_equal(stream, STREAM_ALLOC)     ? "alloc_space"
           : g_str_equal(stream, STREAM_OBJECTS) ? "alloc_objects"
           : g_str_equal(stream, STREAM_LOCK)    ? "delay"
           : g_str_equal(stream, STREAM_HOLDER)  ? "holder_delay"
                                                 : stream;
}

static void add_column(struct columns *columns, const struct profile *profile, uint16_t id)
{
    const struct profile_stream *stream = profile_stream(profile, id);
    columns->measures.items[columns->measures.count++] =
        (struct measure){type_name(stream->name), stream->unit};
    columns->of_stream[id] = columns->measures.count;
}

/* All streams go with the main one, and the number of objects with their bytes. */
static struct columns choose_columns(const struct profile *profile)
{
    uint16_t chosen = samples_chosen_stream(profile->samples),
             objects = profile_find_stream(profile, STREAM_OBJECTS);
    struct columns columns = {0};
    if (!chosen) {
        columns = (struct columns){measures_of(profile), {1}};
        for (uint32_t id = 1; !profile->info.weighed_by && id < profile->streams->len; id++)
            add_column(&columns, profile, id);
        return columns;
    }
    if (objects && profile_shows_stream(profile, STREAM_ALLOC))
        add_column(&columns, profile, objects);
    columns.measures.pacing = columns.measures.count;
    add_column(&columns, profile, chosen);
    return columns;
}

static void write_head(struct writer *writer, const struct measures *measures)
{
    const struct profile *profile = writer->profile;
    string_index(writer, "");
    for (size_t i = 0; i < measures->count; i++)
        write_type(writer, PROFILE_SAMPLE_TYPE, measures->items[i]);
    write_type(writer, PROFILE_PERIOD_TYPE, measures->items[measures->pacing]);
    GByteArray *fields = g_byte_array_new();
    put_number(fields, PROFILE_PERIOD, measures->period);
    put_string(writer, fields, PROFILE_DEFAULT_TYPE, measures->items[measures->pacing].name);
    put_number(fields, PROFILE_TIME, profile->info.start_date);
    put_number(fields, PROFILE_DURATION, profile->totals.duration);
    if (*profile->info.command)
        put_string(writer, fields, PROFILE_COMMENT, profile->info.command);
    g_autofree char *lost =
        g_strdup_printf("samples lost: %" G_GUINT64_FORMAT, profile->totals.lost);
    if (profile->totals.lost)
        put_string(writer, fields, PROFILE_COMMENT, lost);
    for (size_t i = 0; i < profile->warnings->len; i++)
        put_string(writer, fields, PROFILE_COMMENT, profile->warnings->pdata[i]);
    write_fields(writer, fields);
}

/* Of the files that are no library, the one with the most sampled places; else 0. */
static uint32_t find_program(const struct profile *profile)
{
    g_autofree size_t *places = g_new0(size_t, profile->modules->len);
    for (uint32_t id = 1; id < profile->locations->len; id++)
        places[profile_code(profile, profile_location(profile, id)->code)->module]++;
    uint32_t best = 0;
    for (uint32_t id = 1; id < profile->modules->len; id++) {
        const char *name = strrchr(profile_module(profile, id)->path, '/');
        if (name && !strstr(name, ".so") && (!best || places[id] > places[best]))
            best = id;
    }
    return best;
}

/* Native addresses are those of their file, so every mapping starts at 0. */
static void write_mapping(struct writer *writer, uint32_t id, uint64_t limit)
{
    const struct profile_module *module = profile_module(writer->profile, id);
    GByteArray *mapping = g_byte_array_new();
    writer->mapping_ids[id] = ++writer->mapping_count;
    put_number(mapping, MAPPING_ID, writer->mapping_ids[id]);
    put_number(mapping, MAPPING_LIMIT, limit);
    put_string(writer, mapping, MAPPING_FILE, module->path);
    put_string(writer, mapping, MAPPING_BUILD_ID, module->build_id);
    /* That it has functions, files, lines and inlined calls: nothing is left to look up. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
        put_number(mapping, field, true);
    write_part(writer, PROFILE_MAPPING, mapping);
}

static void write_mappings(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    g_autofree uint64_t *limits = g_new0(uint64_t, profile->modules->len);
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        const struct profile_code *code = profile_code(profile, id);
        limits[code->module] = MAX(limits[code->module], code->address + code->size);
    }
    /* Readers take the first for the program. */
    uint32_t program = find_program(profile);
    if (program)
        write_mapping(writer, program, limits[program]);
    for (uint32_t id = 1; id < profile->modules->len; id++)
        if (id != program)
            write_mapping(writer, id, limits[id]);
}

static uint32_t function_id(struct writer *writer, const struct frame *frame)
{
    uint32_t known = writer->functions.functions->len;
    uint32_t index = function_list_add(&writer->functions, frame);
    if (index == known) {
        const struct listed_function *listed = function_list_get(&writer->functions, index);
        GByteArray *function = g_byte_array_new();
        put_number(function, FUNCTION_ID, index + 1);
        put_string(writer, function, FUNCTION_NAME, listed->label);
        put_string(writer, function, FUNCTION_SYSTEM_NAME, listed->function->linkage_name);
        put_string(writer, function, FUNCTION_FILE, listed->file);
        put_number(function, FUNCTION_LINE, listed->function->line);
        write_part(writer, PROFILE_FUNCTION, function);
    }
    return index + 1;
}

static void write_location(struct writer *writer, uint32_t id)
{
    const struct profile *profile = writer->profile;
    const struct profile_location *place = profile_location(profile, id);
    const struct profile_code *code = profile_code(profile, place->code);
    GByteArray *location = g_byte_array_new();
    writer->location_ids[id] = ++writer->location_count;
    put_number(location, LOCATION_ID, writer->location_ids[id]);
    put_number(location, LOCATION_MAPPING, writer->mapping_ids[code->module]);
    put_number(location, LOCATION_ADDRESS, code->address + place->offset);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    frame_expand(profile, id, frames);
    for (size_t i = frames->len; i-- > 0;) {
        const struct frame *frame = &g_array_index(frames, struct frame, i);
        GByteArray *line = g_byte_array_new();
        put_number(line, LINE_FUNCTION, function_id(writer, frame));
        put_number(line, LINE_NUMBER, profile_source(profile, frame->source)->line);
        put_part(location, LOCATION_LINE, line);
    }
    write_part(writer, PROFILE_LOCATION, location);
}

/* It has a text or, if that is NULL, a number. */
static void put_label(struct writer *writer, GByteArray *sample, const char *key, const char *text,
                      uint64_t number)
{
    GByteArray *label = g_byte_array_new();
    put_string(writer, label, LABEL_KEY, key);
    if (text)
        put_string(writer, label, LABEL_TEXT, text);
    else
        put_number(label, LABEL_NUMBER, number);
    put_part(sample, SAMPLE_LABEL, label);
}

static void put_own_labels(struct writer *writer, GByteArray *message, const struct sum *sample)
{
    const struct profile *profile = writer->profile;
    uint32_t leaf = profile_stack(profile, sample->stack)->location;
    put_label(writer, message, "tier",
              profile_code(profile, profile_location(profile, leaf)->code)->tier, 0);
    if (profile->info.is_wall)
        put_label(writer, message, "state", thread_state_name(sample->state), 0);
    for (uint32_t id = sample->labels; id; id = profile_sample_label(profile, id)->next)
        put_label(writer, message, profile_sample_label(profile, id)->key,
                  profile_sample_label(profile, id)->value, 0);
    if (sample->thread) {
        const struct profile_thread *thread = profile_thread(profile, sample->thread);
        put_label(writer, message, "thread", thread->name, 0);
        put_label(writer, message, "pid", NULL, thread->pid);
        put_label(writer, message, "tid", NULL, thread->tid);
    }
}

static void write_sample(struct writer *writer, const struct sum *sum, size_t value_count,
                         const GByteArray *user_labels)
{
    GByteArray *sample = g_byte_array_new(), *locations = g_byte_array_new();
    for (uint32_t id = sum->stack; id; id = profile_stack(writer->profile, id)->caller) {
        uint32_t location = profile_stack(writer->profile, id)->location;
        if (!writer->location_ids[location])
            write_location(writer, location);
        bytes_put_uleb(locations, writer->location_ids[location]);
    }
    put_part(sample, SAMPLE_LOCATIONS, locations);
    for (size_t i = 0; i < value_count; i++)
        put_number(sample, SAMPLE_VALUES, sum->values[i]);
    put_own_labels(writer, sample, sum);
    g_byte_array_append(sample, user_labels->data, user_labels->len);
    write_part(writer, PROFILE_SAMPLE, sample);
}

static void write_sums(struct writer *writer, GArray *sums, size_t value_count,
                       const GByteArray *user_labels)
{
    size_t size = g_array_get_element_size(sums);
    for (size_t i = 0; i < sums->len; i++)
        write_sample(writer, (void *)(sums->data + i * size), value_count, user_labels);
    g_array_set_size(sums, 0);
}

static void write_samples(struct writer *writer, const struct columns *columns,
                          const GByteArray *user_labels)
{
    size_t value_count = columns->measures.count;
    size_t size = sizeof(struct sum) + value_count * sizeof(uint64_t);
    g_autoptr(GArray) sums = g_array_new(false, true, size);
    AUTO_CLEAR(id_table) numbers = {0};
    AUTO(sample_cursor) cursor = sample_cursor_create(writer->profile->samples, true);
    for (const struct profile_sample *sample; (sample = sample_cursor_next(cursor));) {
        if (!columns->of_stream[sample->stream])
            continue;
        if (sums->len == MOST_SUMS) {
            write_sums(writer, sums, value_count, user_labels);
            id_table_clear(&numbers);
        }
        /* A sample has a state or labels, and never both. */
        uint32_t *number = id_table_slot(&numbers, (uint64_t)sample->stack << 32 | sample->thread,
                                         sample->state | sample->labels);
        if (!*number)
            *number = g_array_set_size(sums, sums->len + 1)->len;
        struct sum *sum = (void *)(sums->data + (*number - 1) * size);
        *sum = (struct sum){sample->stack, sample->thread, sample->labels, sample->state};
        if (sample->stream)
            sum->values[columns->of_stream[sample->stream] - 1] += sample->weight;
        else
            measures_add(writer->profile, sample, sum->values);
    }
    write_sums(writer, sums, value_count, user_labels);
}

static bool write_pprof(const struct profile *profile, const struct export_options *options,
                        FILE *stream, G_GNUC_UNUSED GError **error)
{
    g_autofree uint32_t *mapping_ids = g_new0(uint32_t, profile->modules->len);
    g_autofree uint32_t *location_ids = g_new0(uint32_t, profile->locations->len);
    struct writer writer = {profile, stream, .functions = function_list_create(profile),
                            .mapping_ids = mapping_ids, .location_ids = location_ids};
    struct columns columns = choose_columns(profile);
    write_head(&writer, &columns.measures);
    write_mappings(&writer);

    g_autoptr(GByteArray) user_labels = g_byte_array_new();
    for (const char *const *label = options->labels; label && *label; label++) {
        g_auto(GStrv) parts = g_strsplit(*label, "=", 2);
        put_label(&writer, user_labels, parts[0], parts[1], 0);
    }
    write_samples(&writer, &columns, user_labels);
    function_list_clear(&writer.functions);
    text_table_clear(&writer.strings);
    return true;
}

const struct export_format format_pprof = {
    .name = "pprof",
    .extensions = {".pb", ".pprof"},
    .packing = PACKING_GZIP,
    .takes_labels = true,
    .write = write_pprof,
};
