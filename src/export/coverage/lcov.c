/*
 * lcov's tracefile, for genhtml and the services that read it. What is unknown is left out.
 *
 * From version 2, lcov refuses a file in which functions, lines and branches disagree on whether
 * something ran. It takes a function to last until the next one starts; the record that says where
 * one ends would break older readers.
 */
#include <inttypes.h>
#include <string.h>

#include "base/containers/search.h"
#include "base/error.h"
#include "code/signature.h"
#include "export/coverage/coverage_export.h"
#include "view/coverage/lines.h"
#include "view/source_text.h"

struct function_record {
    char *name;
    uint32_t line;
    uint64_t count;
    bool is_lambda; /* lcov knows those by their names, and lets them lie inside others */
    bool is_left_out;
};

static void clear_record(void *record)
{
    g_free(((struct function_record *)record)->name);
}

static struct function_record make_record(const struct coverage_file *file,
                                          const struct coverage_definition *definition)
{
    const struct profile_function *name = definition->name;
    const char *symbol = coverage_symbol(name);
    struct function_record record = {.line = definition->line, .count = definition->count};
    record.is_lambda =
        g_str_has_suffix(file->path, ".java")
            ? strstr(symbol, ".lambda$") != NULL
            : strstr(name->name, "{lambda(") && g_str_has_suffix(name->name, "}::operator()");
    record.name = record.is_lambda && *symbol == '_'
                      ? g_strdup(name->name)
                      : g_strndup(symbol, signature_stem_length(symbol));
    g_strdelimit(record.name, ",", ';');
    return record;
}

/* A name must come once. Another module's copy adds up, and a namesake is told by its line. */
static GArray *list_functions(const struct coverage_file *file)
{
    GArray *records = g_array_new(false, false, sizeof(struct function_record));
    g_array_set_clear_func(records, clear_record);
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH_IN (file->definitions, struct coverage_definition, definition) {
        if (definition->count == COVERAGE_UNKNOWN || !definition->line)
            continue;
        struct function_record record = make_record(file, definition), *other = NULL;
        for (size_t place; (place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, record.name)));) {
            other = &g_array_index(records, struct function_record, place - 1);
            if (other->line == record.line)
                break;
            g_autofree char *name = record.name;
            record.name = g_strdup_printf("%s:%u", name, record.line);
        }
        if (other && other->line == record.line) {
            other->count = coverage_combine(other->count, record.count, true);
            clear_record(&record);
            continue;
        }
        g_array_append_val(records, record);
        g_hash_table_insert(places, record.name, GSIZE_TO_POINTER(records->len));
    }
    return records;
}

static size_t count_lines_before(const GArray *lines, uint64_t number)
{
    const struct coverage_line *all = (const void *)lines->data;
    return SEARCH_COUNT(lines->len, i, all[i].number < number);
}

static struct tally tally_lines(const GArray *lines, uint32_t start, uint64_t end)
{
    struct tally tally = {0};
    for (size_t i = count_lines_before(lines, start), last = count_lines_before(lines, end);
         i < last; i++)
        tally_add(&tally, g_array_index(lines, struct coverage_line, i).count);
    return tally;
}

static void set_line(GArray *lines, uint32_t number, uint64_t count)
{
    size_t index = count_lines_before(lines, number);
    if (index == lines->len || g_array_index(lines, struct coverage_line, index).number != number)
        g_array_insert_val(lines, index, (struct coverage_line){.number = number});
    g_array_index(lines, struct coverage_line, index).count = count;
}

/*
 * Functions that start on one line count as one. That line needs a count, and gets theirs, as with
 * gcov. A function that never ran but seems to hold lines that did cannot be written.
 */
static void reconcile(GArray *records, GArray *lines)
{
    struct function_record *all = (struct function_record *)records->data;
    uint64_t end = UINT64_MAX;
    for (size_t after = records->len, first; after > 0; after = first) {
        uint32_t start = all[after - 1].line;
        uint64_t count = 0;
        bool are_lambdas = true;
        for (first = after; first > 0 && all[first - 1].line == start; first--) {
            count = MAX(count, all[first - 1].count);
            are_lambdas &= all[first - 1].is_lambda;
        }
        struct tally opening = tally_lines(lines, start, start + UINT64_C(1));
        if (!opening.known || (count && !opening.ran))
            set_line(lines, start, count);
        bool is_left_out = !are_lambdas && !count && tally_lines(lines, start, end).ran;
        for (size_t i = first; i < after; i++)
            all[i].is_left_out = is_left_out;
        end = is_left_out || are_lambdas ? end : start;
    }
}

static void write_functions(const GArray *records, FILE *stream)
{
    struct tally tally = {0};
    FOR_EACH_IN (records, struct function_record, record) {
        if (record->is_left_out)
            continue;
        fprintf(stream, "FN:%u,%s\nFNDA:%" PRIu64 ",%s\n", record->line, record->name,
                record->count, record->name);
        tally_add(&tally, record->count);
    }
    fprintf(stream, "FNF:%" PRIu64 "\nFNH:%" PRIu64 "\n", tally.known, tally.ran);
}

/* A line may run without reaching any of its branches, such as those that clean up after a throw.
 */
static bool agrees_with_branches(const struct coverage_line *line)
{
    bool has_taken_way = false;
    for (unsigned i = 0; i < line->branches->len; i++) {
        const struct coverage_block *block = line->branches->pdata[i];
        has_taken_way |= coverage_ran(block->taken) || coverage_ran(block->not_taken);
    }
    return line->count != COVERAGE_UNKNOWN && has_taken_way == coverage_ran(line->count);
}

static void write_branches(const struct coverage_line *line, struct tally *tally, FILE *stream)
{
    for (unsigned i = 0; i < line->branches->len; i++) {
        const struct coverage_block *block = line->branches->pdata[i];
        const uint64_t ways[] = {block->not_taken, block->taken};
        for (unsigned way = 0; way < G_N_ELEMENTS(ways); way++) {
            if (block->count == 0)
                fprintf(stream, "BRDA:%u,%u,%u,-\n", line->number, i, way);
            else if (ways[way] != COVERAGE_UNKNOWN)
                fprintf(stream, "BRDA:%u,%u,%u,%" PRIu64 "\n", line->number, i, way, ways[way]);
            tally_add(tally, ways[way]);
        }
    }
}

static void write_lines(const GArray *lines, FILE *stream)
{
    struct tally ways = {0}, tally = tally_lines(lines, 0, UINT64_MAX);
    FOR_EACH_IN (lines, struct coverage_line, line)
        if (line->branches && agrees_with_branches(line))
            write_branches(line, &ways, stream);
    fprintf(stream, "BRF:%" PRIu64 "\nBRH:%" PRIu64 "\n", ways.known, ways.ran);
    FOR_EACH_IN (lines, struct coverage_line, line)
        if (line->count != COVERAGE_UNKNOWN)
            fprintf(stream, "DA:%u,%" PRIu64 "\n", line->number, line->count);
    fprintf(stream, "LF:%" PRIu64 "\nLH:%" PRIu64 "\n", tally.known, tally.ran);
}

static bool write_lcov(const struct coverage *coverage, const struct export_options *options,
                       FILE *stream, GError **error)
{
    g_autoptr(GArray) files = coverage_files(coverage);
    if (files->len == 0)
        return error_set(error, "lcov needs source lines, and none are known; build with -g, or "
                                "use -f drcov");
    AUTO(source_finder) finder = source_finder_create(coverage->profile, options->source_paths);
    FOR_EACH_IN (files, struct coverage_file, file) {
        if (!file->line_tally.known)
            continue;
        const char *found = source_finder_get(finder, file->path)->path;
        g_autofree char *path = found ? g_canonicalize_filename(found, NULL) : g_strdup(file->path);
        fprintf(stream, "TN:\nSF:%s\n", path);
        g_autoptr(GArray) functions = list_functions(file);
        reconcile(functions, file->lines);
        write_functions(functions, stream);
        write_lines(file->lines, stream);
        fputs("end_of_record\n", stream);
    }
    return true;
}

const struct coverage_format coverage_lcov = {"lcov", {".info", ".lcov"}, write_lcov, PACKING_TEXT};
