#include "view/coverage_lines.h"

#include <string.h>

#include "base/search.h"
#include "base/text.h"
#include "view/figure.h"

uint64_t coverage_function_count(const struct coverage_function *function)
{
    if (coverage_ran(function->entries))
        return function->entries;
    FOR_EACH_IN (function->blocks, struct coverage_block, block)
        if (coverage_ran(block->count))
            return 1;
    return function->entries;
}

void tallies_add_function(struct tallies *tallies, const struct coverage_function *function)
{
    tallies->skipped += function->skipped != NULL;
    tallies->late += function->is_late && !function->skipped;
    tally_add(&tallies->functions, coverage_function_count(function));
    FOR_EACH_IN (function->blocks, struct coverage_block, block) {
        tally_add(&tallies->blocks, block->count);
        if (block->is_branch) {
            tally_add(&tallies->ways, block->taken);
            tally_add(&tallies->ways, block->not_taken);
        }
    }
}

const char *coverage_count_text(char buffer[static 32], uint64_t count, bool has_counts)
{
    if (!coverage_ran(count))
        return count ? "unknown" : "never";
    return has_counts ? text_format_count(buffer, count) : "ran";
}

const char *tally_text(char buffer[static 96], struct tally tally)
{
    if (!tally.known)
        return "-";
    g_snprintf(buffer, 96, "%s/%s %6s", TEXT_COUNT(tally.ran), TEXT_COUNT(tally.known),
               FIGURE_SHARE(tally.ran, tally.known));
    return buffer;
}

bool coverage_has_counts(const struct coverage *coverage)
{
    FOR_EACH_IN (coverage->modules, struct coverage_module, module)
        if (!module->has_counts)
            return false;
    return true;
}

const struct profile_source *coverage_branch_source(const struct coverage *coverage,
                                                    const struct coverage_function *function,
                                                    const struct coverage_block *block)
{
    uint32_t last = block->offset + block->size - 1;
    return profile_source(coverage->profile,
                          profile_source_at(coverage_code(coverage, function), last));
}

struct collector {
    const struct coverage *coverage;
    GArray *files;
    struct id_table file_ids, line_ids;
    uint64_t *peaks;  /* by source, in the present function */
    uint32_t *owners; /* by source: the code that its peak is of */
    GArray *touched;
};

static struct coverage_file *file_named(struct collector *collector, const char *path)
{
    uint32_t *id = id_table_slot(&collector->file_ids, (uintptr_t)path, 0);
    if (!*id) {
        struct coverage_file file = {.path = path,
                                     .lines =
                                         g_array_new(false, false, sizeof(struct coverage_line)),
                                     .functions = g_ptr_array_new()};
        *id = g_array_append_val(collector->files, file)->len;
    }
    return &g_array_index(collector->files, struct coverage_file, *id - 1);
}

static struct coverage_line *line_of(struct collector *collector,
                                     const struct profile_source *source)
{
    GArray *lines = file_named(collector, source->file)->lines;
    uint32_t *id = id_table_slot(&collector->line_ids, (uintptr_t)source->file, source->line);
    if (!*id)
        *id = g_array_append_vals(lines, &(struct coverage_line){.number = source->line}, 1)->len;
    return &g_array_index(lines, struct coverage_line, *id - 1);
}

static bool has_line(const struct profile_source *source)
{
    return source->line && *source->file;
}

/* Having run outweighs being unknown, which outweighs never having run. */
static uint64_t combine(uint64_t one, uint64_t other, bool adds)
{
    if (coverage_ran(one) && coverage_ran(other))
        return adds ? MIN(one + other, INT64_MAX) : MAX(one, other);
    return coverage_ran(one) ? one : coverage_ran(other) ? other : MAX(one, other);
}

static void note_range(struct collector *collector, uint32_t code_id, uint64_t start, uint64_t end,
                       uint64_t count)
{
    const struct profile *profile = collector->coverage->profile;
    const GArray *positions = profile_code(profile, code_id)->positions;
    const struct profile_position *all = (const void *)positions->data;
    size_t passed = SEARCH_COUNT(positions->len, j, all[j].offset <= start);
    for (size_t i = passed ? passed - 1 : 0; i < positions->len && all[i].offset < end; i++) {
        for (uint32_t id = all[i].source; id; id = profile_source(profile, id)->caller) {
            if (collector->owners[id] != code_id) {
                collector->owners[id] = code_id;
                collector->peaks[id] = 0;
                g_array_append_val(collector->touched, id);
            }
            collector->peaks[id] = combine(collector->peaks[id], count, false);
        }
    }
}

static void collect_function(struct collector *collector, const struct coverage_module *module,
                             struct coverage_function *function)
{
    const struct coverage *coverage = collector->coverage;
    g_array_set_size(collector->touched, 0);
    if (function->skipped)
        note_range(collector, function->code, 0, UINT32_MAX, COVERAGE_UNKNOWN);
    FOR_EACH_IN (function->blocks, struct coverage_block, block) {
        note_range(collector, function->code, block->offset, block->offset + block->size,
                   block->count);
        const struct profile_source *source = coverage_branch_source(coverage, function, block);
        if (block->is_branch && has_line(source)) {
            struct coverage_line *line = line_of(collector, source);
            line->branches = line->branches ?: g_ptr_array_new();
            g_ptr_array_add(line->branches, block);
        }
    }
    FOR_EACH_IN (collector->touched, uint32_t, id) {
        const struct profile_source *source = profile_source(coverage->profile, *id);
        struct coverage_line *line = has_line(source) ? line_of(collector, source) : NULL;
        if (line)
            line->count = combine(line->count, collector->peaks[*id], module->has_counts);
    }
    const struct profile_function *name = coverage_name(coverage, function);
    if (*name->file && collector->touched->len)
        g_ptr_array_add(file_named(collector, name->file)->functions, function);
}

static int compare_lines(const void *a, const void *b)
{
    const struct coverage_line *left = a, *right = b;
    return COMPARE(left->number, right->number);
}

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const struct coverage_file *)a)->path, ((const struct coverage_file *)b)->path);
}

static void finish_file(struct coverage_file *file)
{
    g_array_sort(file->lines, compare_lines);
    FOR_EACH_IN (file->lines, struct coverage_line, line) {
        tally_add(&file->line_tally, line->count);
        for (size_t i = 0; line->branches && i < line->branches->len; i++) {
            const struct coverage_block *branch = line->branches->pdata[i];
            tally_add(&file->way_tally, branch->taken);
            tally_add(&file->way_tally, branch->not_taken);
        }
    }
    for (size_t i = 0; i < file->functions->len; i++)
        tally_add(&file->function_tally, coverage_function_count(file->functions->pdata[i]));
}

static void clear_file(void *row)
{
    struct coverage_file *file = row;
    FOR_EACH_IN (file->lines, struct coverage_line, line)
        g_clear_pointer(&line->branches, g_ptr_array_unref);
    g_array_unref(file->lines);
    g_ptr_array_unref(file->functions);
}

GArray *coverage_files(const struct coverage *coverage)
{
    g_autofree uint64_t *peaks = g_new0(uint64_t, coverage->profile->sources->len);
    g_autofree uint32_t *owners = g_new0(uint32_t, coverage->profile->sources->len);
    g_autoptr(GArray) touched = g_array_new(false, false, sizeof(uint32_t));
    GArray *files = g_array_new(false, false, sizeof(struct coverage_file));
    g_array_set_clear_func(files, clear_file);
    struct collector collector = {coverage, files, .peaks = peaks, .owners = owners,
                                  .touched = touched};
    FOR_EACH_IN (coverage->modules, struct coverage_module, module)
        FOR_EACH_IN (module->functions, struct coverage_function, function)
            collect_function(&collector, module, function);
    id_table_clear(&collector.file_ids);
    id_table_clear(&collector.line_ids);
    g_array_sort(files, compare_files);
    FOR_EACH_IN (files, struct coverage_file, file)
        finish_file(file);
    return files;
}
