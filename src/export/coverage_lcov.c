/* lcov's tracefile, for genhtml and the services that read it. What is unknown is left out. */
#include <inttypes.h>

#include "base/error.h"
#include "export/coverage_export.h"
#include "view/coverage_lines.h"
#include "view/source_text.h"

static uint32_t first_line(const struct coverage *coverage,
                           const struct coverage_function *function)
{
    const struct profile_function *name = coverage_name(coverage, function);
    if (name->line)
        return name->line;
    FOR_EACH_IN (coverage_code(coverage, function)->positions, struct profile_position, position) {
        const struct profile_source *source = profile_source(coverage->profile, position->source);
        if (source->line && !source->caller)
            return source->line;
    }
    return 0;
}

/* Readers add up the counts of a name that comes twice, as a JIT's versions do. */
static void write_functions(const struct coverage *coverage, const struct coverage_file *file,
                            FILE *stream)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) ran = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < file->functions->len; i++) {
        const struct coverage_function *function = file->functions->pdata[i];
        const struct profile_function *name = coverage_name(coverage, function);
        uint64_t count = coverage_function_count(function);
        uint32_t line = first_line(coverage, function);
        if (count == COVERAGE_UNKNOWN || !line)
            continue;
        const char *key = *name->linkage_name ? name->linkage_name : name->name;
        g_autofree char *plain = g_strdelimit(g_strdup(key), ",", ';');
        if (g_hash_table_add(known, (char *)key))
            fprintf(stream, "FN:%u,%s\n", line, plain);
        fprintf(stream, "FNDA:%" PRIu64 ",%s\n", count, plain);
        if (count)
            g_hash_table_add(ran, (char *)key);
    }
    fprintf(stream, "FNF:%u\nFNH:%u\n", g_hash_table_size(known), g_hash_table_size(ran));
}

static void write_branches(const struct coverage_line *line, FILE *stream)
{
    for (unsigned i = 0; line->branches && i < line->branches->len; i++) {
        const struct coverage_block *block = line->branches->pdata[i];
        const uint64_t ways[] = {block->not_taken, block->taken};
        for (unsigned way = 0; way < G_N_ELEMENTS(ways); way++) {
            if (block->count == 0)
                fprintf(stream, "BRDA:%u,%u,%u,-\n", line->number, i, way);
            else if (ways[way] != COVERAGE_UNKNOWN)
                fprintf(stream, "BRDA:%u,%u,%u,%" PRIu64 "\n", line->number, i, way, ways[way]);
        }
    }
}

static void write_lines(const struct coverage_file *file, FILE *stream)
{
    FOR_EACH_IN (file->lines, struct coverage_line, line)
        write_branches(line, stream);
    fprintf(stream, "BRF:%" PRIu64 "\nBRH:%" PRIu64 "\n", file->way_tally.known,
            file->way_tally.ran);
    FOR_EACH_IN (file->lines, struct coverage_line, line)
        if (line->count != COVERAGE_UNKNOWN)
            fprintf(stream, "DA:%u,%" PRIu64 "\n", line->number, line->count);
    fprintf(stream, "LF:%" PRIu64 "\nLH:%" PRIu64 "\n", file->line_tally.known,
            file->line_tally.ran);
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
        write_functions(coverage, file, stream);
        write_lines(file, stream);
        fputs("end_of_record\n", stream);
    }
    return true;
}

const struct coverage_format coverage_lcov = {"lcov", {".info", ".lcov"}, write_lcov, PACKING_TEXT};
