/* Random maps and runs are written, read, merged and read again, and must keep their counts. */
#include "cover/analysis/map_writer.h"
#include "export/coverage/coverage_export.h"
#include "unit.h"

enum {
    MODULES = 100,
    COUNTERS = 20,
    VALUES = 2 * COUNTERS,
    RUNS = 3,
    FUNCTIONS = 8,
};

struct trial {
    GRand *random;
    struct map_values values;
    uint64_t runs[RUNS][COUNTERS];
    uint64_t expected[VALUES]; /* over all runs */
    struct map_function functions[FUNCTIONS];
};

static void trial_clear(struct trial *trial)
{
    g_rand_free(trial->random);
    map_values_clear(&trial->values);
    for (size_t i = 0; i < FUNCTIONS; i++)
        map_function_clear(&trial->functions[i]);
}

static uint32_t between(const struct trial *trial, uint32_t low, uint32_t limit)
{
    return g_rand_int_range(trial->random, low, limit);
}

static void invent_values(struct trial *trial, bool has_counts)
{
    uint64_t *expected = trial->expected;
    map_values_init(&trial->values, has_counts);
    for (uint32_t id = 1; id < COUNTERS; id++) {
        assert_int_equal(map_values_add_counter(&trial->values), id);
        for (size_t run = 0; run < RUNS; run++) {
            uint64_t count = has_counts ? (uint64_t)g_rand_int(trial->random) << 4 : 1;
            expected[id] += trial->runs[run][id] = between(trial, 0, 3) ? 0 : count;
        }
    }
    for (uint32_t id = COUNTERS; id < VALUES; id++) {
        for (uint32_t terms = between(trial, 2, 4); terms > 0; terms--) {
            uint32_t term = between(trial, 1, id);
            bool is_negative = has_counts && expected[term] <= expected[id];
            map_values_add_term(&trial->values, term, is_negative);
            expected[id] += is_negative ? -expected[term] : expected[term];
        }
        assert_int_equal(map_values_end_sum(&trial->values), id);
    }
    for (uint32_t id = 1; id < VALUES && !has_counts; id++)
        expected[id] = expected[id] != 0;
    expected[0] = COVERAGE_UNKNOWN;
}

static struct map_function invent_function(const struct trial *trial, size_t number)
{
    struct code *code = code_create(CODE_JIT, g_rand_int(trial->random), between(trial, 1, 2000));
    g_autofree char *name = g_strdup_printf("f%zu", number % 5);
    code_set_function(code, (struct function_name){name, .file = "a.c", .line = number});
    code->sources = source_table_create();
    struct map_function function = {code, .entries = between(trial, 0, VALUES),
                                    .blocks = g_array_new(false, false, sizeof(struct map_block))};
    for (uint32_t offset = 0; offset < code->size; offset += between(trial, 0, 3)) {
        struct map_block block = {offset, between(trial, 1, code->size - offset + 1),
                                  between(trial, 0, VALUES), .is_branch = between(trial, 0, 2)};
        block.taken = 2 * between(trial, 1, VALUES);
        block.not_taken = 2 * between(trial, 1, VALUES);
        g_array_append_val(function.blocks, block);
        struct source source = {.file = "b.h", .line = 1 + offset};
        source_table_mark(code->sources, offset, source_table_add(code->sources, source));
        offset += block.size;
    }
    return function;
}

static void write_runs(const struct trial *trial, FILE *stream)
{
    AUTO(map_writer) writer = map_writer_create("/bin/trial", "0123", 4096, arch_host());
    for (size_t i = 0; i < FUNCTIONS; i++)
        map_writer_add(writer, &trial->functions[i]);
    struct coverage_identity identity;
    g_autoptr(GBytes) map = map_writer_finish(writer, &trial->values, &identity);
    size_t size = map_values_counter_size(&trial->values);
    for (size_t run = 0; run < RUNS; run++) {
        uint8_t bytes[sizeof trial->runs[run]];
        for (size_t id = 0; id < COUNTERS; id++)
            memcpy(bytes + id * size, &trial->runs[run][id], size);
        g_autoptr(GBytes) counters = g_bytes_new(bytes, COUNTERS * size);
        coverage_write_module(stream, identity, map, counters);
    }
}

/* What the runs make of a file, or with `merged` what exporting that does. */
static struct coverage *write_and_read(const struct trial *trial, const struct coverage *merged)
{
    char *bytes;
    size_t size;
    FILE *stream = open_memstream(&bytes, &size);
    if (merged)
        assert_true(coverage_format_find("coverage", NULL)->write(merged, NULL, stream, NULL));
    else
        write_runs(trial, stream);
    fclose(stream);
    g_autoptr(GBytes) content = g_bytes_new_with_free_func(bytes, size, free, bytes);
    struct coverage *coverage = coverage_create();
    assert_true(coverage_add(coverage, content, "trial", NULL) && coverage_solve(coverage, NULL));
    assert_int_equal(coverage->profile->warnings->len, 0);
    return coverage;
}

static void compare_function(const struct trial *trial, const struct map_function *written,
                             const struct coverage *coverage, const struct coverage_function *read)
{
    const struct profile_code *code = coverage_code(coverage, read);
    assert_string_equal(coverage_name(coverage, read)->name, written->code->function.name);
    assert_int_equal(code->address, written->code->address);
    assert_int_equal(code->size, written->code->size);
    assert_int_equal(read->entries, trial->expected[written->entries]);
    assert_int_equal(read->blocks->len, written->blocks->len);
    FOR_EACH_IN (written->blocks, struct map_block, block) {
        const struct coverage_block *found = coverage_block_at(read, block->offset);
        assert_non_null(found);
        assert_int_equal(found->offset, block->offset);
        assert_int_equal(found->size, block->size);
        assert_int_equal(found->count, trial->expected[block->value]);
        bool has_ways = block->is_branch && found->count != 0;
        assert_int_equal(found->taken, has_ways ? trial->expected[block->taken / 2] : 0);
        assert_int_equal(found->not_taken, has_ways ? trial->expected[block->not_taken / 2] : 0);
        uint32_t source = profile_source_at(code, block->offset);
        assert_int_equal(profile_source(coverage->profile, source)->line, 1 + block->offset);
    }
}

static void compare(const struct trial *trial, const struct coverage *coverage)
{
    assert_int_equal(coverage->modules->len, 1);
    const GArray *functions = g_array_index(coverage->modules, struct coverage_module, 0).functions;
    assert_int_equal(functions->len, FUNCTIONS);
    for (size_t i = 0; i < FUNCTIONS; i++)
        compare_function(trial, &trial->functions[i], coverage,
                         &g_array_index(functions, struct coverage_function, i));
}

UNIT_TEST(runs_add_up_and_survive_merging)
{
    for (uint32_t seed = 0; seed < MODULES; seed++) {
        AUTO_CLEAR(trial) trial = {.random = g_rand_new_with_seed(seed)};
        invent_values(&trial, seed % 2);
        for (size_t i = 0; i < FUNCTIONS; i++)
            trial.functions[i] = invent_function(&trial, i);
        AUTO(coverage) coverage = write_and_read(&trial, NULL);
        compare(&trial, coverage);
        AUTO(coverage) merged = write_and_read(&trial, coverage);
        compare(&trial, merged);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_add_up_and_survive_merging),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
