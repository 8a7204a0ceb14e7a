/* Random profiles are written in chunks of random sizes, and must read back the same. */
#include "profile/recording/format.h"
#include "profile/recording/reader.h"
#include "profile/recording/writer.h"
#include "profile/samples/array_store.h"
#include "unit.h"

enum {
    PROFILES = 100,
    MOST_ROWS = 40,
};

/* Each row goes to the model and to the writer. No two are equal, so the ids stay in step. */
struct trial {
    GRand *random;
    struct profile *model;
    struct recording_writer *writer;
    struct sample_store *samples;
};

static uint32_t below(const struct trial *trial, uint32_t limit)
{
    return g_rand_int_range(trial->random, 0, limit);
}

/* Of any length in a LEB128. */
static uint64_t any_number(const struct trial *trial, unsigned bits)
{
    uint64_t number = (uint64_t)g_rand_int(trial->random) << 32;
    number |= g_rand_int(trial->random);
    return number >> (63 - below(trial, bits));
}

static const char *any_text(const struct trial *trial)
{
    static const char *const texts[] = {"", "a", "lib/b.js", "größe", "a b;c", "\\x1b"};
    const char *text = texts[below(trial, G_N_ELEMENTS(texts))];
    return profile_string(trial->model, text, strlen(text));
}

/* The id of a row that exists; never the blank one, nor the one of "[truncated]". */
static uint32_t any_row(const struct trial *trial, const GArray *table)
{
    bool is_plain = table == trial->model->modules || table == trial->model->threads;
    uint32_t first = is_plain ? 1 : 2;
    return first + below(trial, table->len - first);
}

static void maybe_flush(const struct trial *trial)
{
    if (below(trial, 16) == 0)
        assert_true(recording_flush(trial->writer, &trial->model->totals, false));
}

/* Repeats a statement at least once, with its `round` from 0. */
#define SOME_TIMES(trial) \
    for (uint32_t round = 0, rounds = 1 + below(trial, MOST_ROWS); round < rounds; \
         round++, maybe_flush(trial))

/* The file has no row for "[truncated]", except among its stacks. */
static uint32_t in_file(uint32_t id)
{
    return id ? id - 1 : 0;
}

static void add_names(const struct trial *trial)
{
    struct profile *model = trial->model;
    SOME_TIMES (trial) {
        struct profile_module module = {any_text(trial), any_text(trial)};
        assert_int_equal(recording_add_module(trial->writer, module),
                         profile_add_module(model, module));
    }
    SOME_TIMES (trial) {
        struct profile_function function = {any_text(trial), any_text(trial), any_text(trial),
                                            .line = round};
        function.module = any_row(trial, model->modules);
        function.is_script = below(trial, 2);
        assert_int_equal(recording_add_function(trial->writer, function),
                         in_file(profile_intern_function(model, function)));
    }
    SOME_TIMES (trial) {
        struct profile_source source = {any_row(trial, model->functions), .file = any_text(trial),
                                        .line = round};
        source.caller = round && below(trial, 2) ? any_row(trial, model->sources) : 0;
        uint32_t id = profile_intern_source(model, source);
        source.function = in_file(source.function);
        source.caller = in_file(source.caller);
        assert_int_equal(recording_add_source(trial->writer, source), in_file(id));
    }
}

static void add_details(const struct trial *trial, struct profile_code *code, uint32_t id)
{
    uint8_t *bytes = g_malloc(code->size);
    for (size_t i = 0; i < code->size; i++)
        bytes[i] = below(trial, 256);
    code->bytes = g_bytes_new_take(bytes, code->size);
    code->positions = g_array_new(false, false, sizeof(struct profile_position));
    code->notes = g_array_new(false, false, sizeof(struct profile_note));
    code->references = g_array_new(false, false, sizeof(struct profile_reference));
    g_autoptr(GArray) positions_in_file = g_array_copy(code->positions);
    for (uint32_t offset = 0; offset < code->size; offset += 1 + below(trial, 200)) {
        struct profile_position position = {offset, any_row(trial, trial->model->sources)};
        struct profile_note note = {offset, any_number(trial, 32), below(trial, NOTE_PINNED + 1),
                                    any_text(trial)};
        struct profile_reference reference = {any_number(trial, 64), any_text(trial)};
        g_array_append_val(code->positions, position);
        g_array_append_val(code->notes, note);
        g_array_append_val(code->references, reference);
        position.source = in_file(position.source);
        g_array_append_val(positions_in_file, position);
    }
    struct profile_code details = *code;
    details.positions = positions_in_file;
    recording_add_details(trial->writer, id, &details);
}

static void add_code(const struct trial *trial)
{
    struct profile_code code = {
        .function = any_row(trial, trial->model->functions),
        .module = any_row(trial, trial->model->modules),
        .pid = any_number(trial, 32),
        .flags = below(trial, 2) ? PROFILE_CODE_GENERATED : PROFILE_CODE_AMBIGUOUS,
        .kind = below(trial, CODE_KIND_COUNT),
        .tier = any_text(trial),
        .address = any_number(trial, 63),
        .size = 1 + below(trial, 1000),
        .compile_id = any_number(trial, 32),
        .load_time = any_number(trial, 64),
        .unload_time = any_number(trial, 64),
    };
    struct profile_code row = code;
    row.function = in_file(code.function);
    uint32_t id = recording_add_code(trial->writer, &row);
    recording_add_unload(trial->writer, id, code.unload_time);
    if (below(trial, 2))
        add_details(trial, &code, id);
    assert_int_equal(id, in_file(profile_add_code(trial->model, code)));
}

static void add_stacks(const struct trial *trial)
{
    struct profile *model = trial->model;
    SOME_TIMES (trial) {
        struct profile_location location = {any_row(trial, model->codes), round,
                                            any_row(trial, model->sources), below(trial, 2)};
        uint32_t id = profile_intern_location(model, location);
        location.code = in_file(location.code);
        location.source = in_file(location.source);
        assert_int_equal(recording_add_location(trial->writer, location), in_file(id));
    }
    SOME_TIMES (trial) {
        uint32_t count = model->stacks->len, caller = below(trial, count);
        uint32_t location = any_row(trial, model->locations);
        if (profile_intern_stack(model, caller, location) == count)
            assert_int_equal(recording_add_stack(trial->writer, caller, in_file(location)), count);
    }
}

static void add_sample(const struct trial *trial, uint64_t time)
{
    const struct profile *model = trial->model;
    uint64_t counts[PROFILE_MAX_EVENTS] = {0};
    struct profile_sample sample = {time, any_row(trial, model->threads),
                                    any_row(trial, model->stacks),
                                    .stream = below(trial, model->streams->len), .counts = counts};
    sample.weight = any_number(trial, sample.stream ? 62 : 31);
    if (sample.stream)
        sample.labels = below(trial, model->labels->len);
    else if (model->info.is_wall)
        sample.state = below(trial, THREAD_STATE_COUNT);
    for (size_t i = 0; !sample.stream && i < model->events->len; i++)
        counts[i] = any_number(trial, 64);
    recording_add_sample(trial->writer, &sample);
    array_store_add(trial->samples, &sample);
}

static void add_samples(struct trial *trial)
{
    struct profile *model = trial->model;
    for (uint32_t left = below(trial, 4); left > 0; left--) {
        struct profile_event event = {any_text(trial), any_number(trial, 64), below(trial, 4),
                                      below(trial, 2)};
        recording_add_event(trial->writer, &event);
        g_array_append_val(model->events, event);
    }
    SOME_TIMES (trial) {
        struct profile_thread thread = {any_number(trial, 32), round, any_text(trial)};
        recording_set_thread(trial->writer, profile_add_thread(model, thread), thread);
    }
    for (uint32_t left = below(trial, 3); left > 0; left--) {
        struct profile_stream stream = {"alloc", any_text(trial)};
        recording_add_stream(trial->writer, stream);
        g_array_append_val(model->streams, stream);
    }
    SOME_TIMES (trial) {
        char key[] = {'A' + round, 0};
        struct profile_label label = {profile_string(model, key, 1), any_text(trial),
                                      below(trial, MIN(round + 1, 8))};
        assert_int_equal(recording_add_label(trial->writer, label),
                         g_array_append_val(model->labels, label)->len - 1);
        struct profile_marker marker = {below(trial, MARKER_KIND_COUNT),
                                        round,
                                        any_number(trial, 61),
                                        any_number(trial, 61),
                                        any_number(trial, 31),
                                        any_row(trial, model->codes),
                                        any_text(trial),
                                        any_number(trial, 32),
                                        any_row(trial, model->sources)};
        g_array_append_val(model->markers, marker);
        marker.code = in_file(marker.code);
        marker.source = in_file(marker.source);
        recording_add_marker(trial->writer, &marker);
    }
    samples_add_store(model->samples, trial->samples = array_store_create(model->events->len));
    uint64_t time = 0;
    SOME_TIMES (trial)
        add_sample(trial, time += any_number(trial, 32) * RECORDING_TIME_UNIT);
}

#define SAME(field) assert_int_equal(written->field, read->field)
#define SAME_TEXT(field) assert_string_equal(written->field, read->field)

/* Runs a block on each `written` row of an array, with the `read` one beside it. */
#define FOR_EACH_PAIR(written_rows, read_rows, type) \
    assert_int_equal((written_rows)->len, (read_rows)->len); \
    for (const struct type *written = (const void *)(written_rows)->data, \
                           *read = (const void *)(read_rows)->data; \
         (written_rows)->len && \
         written < (const struct type *)(written_rows)->data + (written_rows)->len; \
         written++, read++)

static void compare_details(const struct profile_code *model, const struct profile_code *result)
{
    assert_true(g_bytes_equal(model->bytes, result->bytes));
    FOR_EACH_PAIR (model->positions, result->positions, profile_position) {
        SAME(offset), SAME(source);
    }
    FOR_EACH_PAIR (model->notes, result->notes, profile_note) {
        SAME(offset), SAME(size), SAME(kind), SAME_TEXT(text);
    }
    FOR_EACH_PAIR (model->references, result->references, profile_reference) {
        SAME(address), SAME_TEXT(name);
    }
}

static void compare_stream(const struct profile *model, const struct profile *result,
                           uint16_t stream)
{
    samples_choose_stream(model->samples, stream);
    samples_choose_stream(result->samples, stream);
    AUTO(sample_cursor) cursor = sample_cursor_create(result->samples, false);
    FOR_EACH_SAMPLE (model, written) {
        const struct profile_sample *read = sample_cursor_next(cursor);
        assert_non_null(read);
        SAME(time), SAME(thread), SAME(stack), SAME(weight), SAME(state), SAME(labels);
        assert_memory_equal(written->counts, read->counts, model->events->len * sizeof(uint64_t));
    }
    assert_null(sample_cursor_next(cursor));
}

static void compare(const struct profile *model, const struct profile *result)
{
    FOR_EACH_PAIR (model->modules, result->modules, profile_module) {
        SAME_TEXT(path), SAME_TEXT(build_id);
    }
    FOR_EACH_PAIR (model->functions, result->functions, profile_function) {
        SAME_TEXT(label), SAME_TEXT(linkage_name), SAME_TEXT(file), SAME(line), SAME(module);
    }
    FOR_EACH_PAIR (model->sources, result->sources, profile_source) {
        SAME(function), SAME(caller), SAME_TEXT(file), SAME(line);
    }
    FOR_EACH_PAIR (model->codes, result->codes, profile_code) {
        SAME(function), SAME(module), SAME(pid), SAME(flags), SAME(kind), SAME_TEXT(tier);
        SAME(address), SAME(size), SAME(compile_id), SAME(load_time), SAME(unload_time),
            SAME(bytes == NULL);
        if (written->bytes)
            compare_details(written, read);
    }
    FOR_EACH_PAIR (model->locations, result->locations, profile_location) {
        SAME(code), SAME(offset), SAME(source), SAME(guessed);
    }
    FOR_EACH_PAIR (model->stacks, result->stacks, profile_stack) {
        SAME(caller), SAME(location), SAME(flags);
    }
    FOR_EACH_PAIR (model->threads, result->threads, profile_thread) {
        SAME(pid), SAME(tid), SAME_TEXT(name);
    }
    FOR_EACH_PAIR (model->events, result->events, profile_event) {
        SAME_TEXT(name), SAME(period), SAME(precision), SAME(is_clock);
    }
    FOR_EACH_PAIR (model->labels, result->labels, profile_label) {
        SAME_TEXT(key), SAME_TEXT(value), SAME(next);
    }
    FOR_EACH_PAIR (model->markers, result->markers, profile_marker) {
        SAME(kind), SAME(pid), SAME(time), SAME(duration), SAME(count), SAME(code), SAME(offset),
            SAME(source), SAME_TEXT(detail);
    }
    FOR_EACH_PAIR (model->streams, result->streams, profile_stream) {
        SAME_TEXT(name), SAME_TEXT(unit);
        compare_stream(model, result, written - profile_stream(model, 0));
    }
    assert_memory_equal(&model->totals, &result->totals, sizeof model->totals);
    assert_int_equal(result->warnings->len, 0);
}

UNIT_TEST(a_recording_reads_back_as_it_was_written)
{
    for (uint32_t seed = 0; seed < PROFILES; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        AUTO(profile) model = profile_create();
        model->info.is_wall = seed % 2;
        char *bytes;
        size_t size;
        FILE *stream = open_memstream(&bytes, &size);
        AUTO(recording_writer) writer = recording_writer_create(stream, &model->info);
        struct trial trial = {random, model, .writer = writer};
        add_names(&trial);
        SOME_TIMES (&trial)
            add_code(&trial);
        add_stacks(&trial);
        add_samples(&trial);
        model->totals.duration = any_number(&trial, 64);
        model->totals.lost = any_number(&trial, 64);
        assert_true(recording_flush(writer, &model->totals, true));
        fclose(stream);

        g_autoptr(GBytes) content = g_bytes_new_with_free_func(bytes, size, free, bytes);
        AUTO(profile) result = profile_create();
        assert_true(recording_read(content, false, "trial", result, NULL));
        compare(model, result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_reads_back_as_it_was_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
