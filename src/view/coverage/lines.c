/*
 * Within one copy of a function, with its cold part, a line counts as its busiest block. Copies add
 * up. A split part runs as the rest of a call that a copy has counted, so a line that is in both
 * takes the greater of the two sums.
 */
#include "view/coverage/lines.h"

#include <string.h>

#include "base/containers/search.h"

const struct profile_source *coverage_branch_source(const struct coverage *coverage,
                                                    const struct coverage_function *function,
                                                    const struct coverage_block *block)
{
    uint32_t last = block->offset + block->size - 1;
    return profile_source(coverage->profile,
                          profile_source_at(coverage_code(coverage, function), last));
}

/* What is known of a source in the copy that is being read. */
struct source_state {
    uint32_t same; /* the source that stands for it in every piece of its function */
    uint32_t copy;
    uint64_t first, peak;
};

struct collector {
    const struct coverage *coverage;
    const struct coverage_module *module;
    GArray *files;
    struct id_table file_ids, line_ids, definition_ids;
    struct id_table is_split;      /* by label */
    struct id_table counted_calls; /* from an inlined call to the last copy in which it ran */
    struct source_state *sources;
    uint32_t copy;
    GArray *touched; /* its sources, in the order of their code */
};

static void collector_clear(struct collector *collector)
{
    struct id_table *tables[] = {&collector->file_ids, &collector->line_ids,
                                 &collector->definition_ids, &collector->is_split,
                                 &collector->counted_calls};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        id_table_clear(tables[i]);
    g_free(collector->sources);
    g_array_unref(collector->touched);
}

static uintptr_t label_of(const struct profile *profile, const struct profile_source *source)
{
    return (uintptr_t)profile_function(profile, source->function)->label;
}

static uint32_t number_pair(struct id_table *table, uint64_t one, uint32_t other)
{
    uint32_t *number = id_table_slot(table, one, other);
    return *number = *number ?: table->count;
}

static struct source_state *match_sources(const struct profile *profile)
{
    struct source_state *states = g_new0(struct source_state, profile->sources->len);
    AUTO_CLEAR(id_table) lines = {0};
    AUTO_CLEAR(id_table) scopes = {0};
    AUTO_CLEAR(id_table) firsts = {0};
    for (uint32_t id = 1; id < profile->sources->len; id++) {
        const struct profile_source *source = profile_source(profile, id);
        uint32_t *first = id_table_slot(
            &firsts, number_pair(&lines, (uintptr_t)source->file, source->line),
            number_pair(&scopes, label_of(profile, source), states[source->caller].same));
        states[id].same = *first = *first ?: id;
    }
    return states;
}

static struct coverage_file *file_named(struct collector *collector, const char *path)
{
    uint32_t *id = id_table_slot(&collector->file_ids, (uintptr_t)path, 0);
    if (!*id) {
        struct coverage_file file = {
            .path = path,
            .lines = g_array_new(false, false, sizeof(struct coverage_line)),
            .definitions = g_array_new(false, false, sizeof(struct coverage_definition))};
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

static struct coverage_definition *definition_of(struct collector *collector,
                                                 const struct profile_function *name)
{
    GArray *all = file_named(collector, name->file)->definitions;
    uint32_t *id = id_table_slot(&collector->definition_ids, (uintptr_t)name->label,
                                 id_table_get(&collector->file_ids, (uintptr_t)name->file, 0));
    if (!*id)
        *id = g_array_append_vals(all, &(struct coverage_definition){name, .line = name->line}, 1)
                  ->len;
    struct coverage_definition *definition =
        &g_array_index(all, struct coverage_definition, *id - 1);
    if (!*definition->name->linkage_name && *name->linkage_name)
        definition->name = name;
    return definition;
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
            uint32_t same = collector->sources[id].same;
            struct source_state *state = &collector->sources[same];
            if (state->copy != collector->copy) {
                *state = (struct source_state){same, .copy = collector->copy};
                g_array_append_val(collector->touched, same);
            }
            state->peak = coverage_combine(state->peak, count, false);
            state->first = coverage_ran(state->first) ? state->first : state->peak;
        }
    }
}

static void note_piece(struct collector *collector, const struct coverage_function *piece)
{
    if (piece->skipped)
        note_range(collector, piece->code, 0, UINT32_MAX, COVERAGE_UNKNOWN);
    FOR_EACH_IN (piece->blocks, struct coverage_block, block) {
        note_range(collector, piece->code, block->offset, block->offset + block->size,
                   block->count);
        const struct profile_source *source =
            coverage_branch_source(collector->coverage, piece, block);
        if (block->is_branch && has_line(source)) {
            struct coverage_line *line = line_of(collector, source);
            line->branches = line->branches ?: g_ptr_array_new();
            g_ptr_array_add(line->branches, block);
        }
    }
}

/* A split part may also be inlined, and then seems to be called by its own function. */
static bool is_in_split_part(const struct collector *collector, enum coverage_role role,
                             const struct profile_source *source)
{
    const struct profile *profile = collector->coverage->profile;
    uintptr_t label = label_of(profile, source);
    return source->caller ? label == label_of(profile, profile_source(profile, source->caller)) &&
                                id_table_get(&collector->is_split, label, 0)
                          : role == COVERAGE_SPLIT;
}

static void add_to_definition(struct collector *collector, const struct profile_source *source,
                              uint64_t count)
{
    const struct profile_function *name =
        profile_function(collector->coverage->profile, source->function);
    if (!*name->file)
        return;
    struct coverage_definition *definition = definition_of(collector, name);
    if (!name->line && source->line && source->file == name->file)
        definition->line = MIN(definition->line ?: UINT32_MAX, source->line);
    if (!source->caller)
        return;
    uint32_t *counted = id_table_slot(&collector->counted_calls, (uintptr_t)name->label,
                                      collector->sources[source->caller].same);
    if (*counted != collector->copy)
        definition->count =
            coverage_combine(definition->count, count, collector->module->has_counts);
    *counted = coverage_ran(count) ? collector->copy : *counted;
}

/* Returns the piece after its cold parts. */
static const struct coverage_function *collect_copy(struct collector *collector,
                                                    const struct coverage_function *piece)
{
    enum coverage_role role = piece->role;
    collector->copy++;
    g_array_set_size(collector->touched, 0);
    do
        note_piece(collector, piece);
    while ((piece = piece->next) && piece->role == COVERAGE_COLD);

    FOR_EACH_IN (collector->touched, uint32_t, id) {
        const struct profile_source *source = profile_source(collector->coverage->profile, *id);
        const struct source_state *state = &collector->sources[*id];
        bool is_split = is_in_split_part(collector, role, source);
        add_to_definition(collector, source, is_split ? 0 : state->first);
        if (!has_line(source))
            continue;
        struct coverage_line *line = line_of(collector, source);
        uint64_t *sum = is_split ? &line->split_count : &line->count;
        *sum = coverage_combine(*sum, state->peak, collector->module->has_counts);
    }
    return piece;
}

static void collect_function(struct collector *collector, const struct coverage_function *function)
{
    for (const struct coverage_function *piece = function; piece;)
        piece = collect_copy(collector, piece);
    const struct profile_function *name = coverage_name(collector->coverage, function);
    if (!*name->file || !collector->touched->len)
        return;
    struct coverage_definition *definition = definition_of(collector, name);
    /* Inlined copies, which are counted already, may be all that calls a split part. */
    uint64_t entries = 0;
    FOR_EACH_PIECE(function, piece)
    if (piece->role == COVERAGE_COPY)
        entries = coverage_combine(entries, piece->entries, collector->module->has_counts);
    definition->count = coverage_combine(definition->count, entries, collector->module->has_counts);
    definition->least_count = coverage_combine(
        definition->least_count, coverage_function_count(collector->module, function), false);
}

static void collect_module(struct collector *collector, const struct coverage_module *module)
{
    collector->module = module;
    FOR_EACH_IN (module->functions, struct coverage_function, piece)
        if (piece->role == COVERAGE_SPLIT)
            *id_table_slot(&collector->is_split,
                           (uintptr_t)coverage_name(collector->coverage, piece)->label, 0) = true;
    FOR_EACH_IN (module->functions, struct coverage_function, function)
        if (function->is_first)
            collect_function(collector, function);
}

static int compare_lines(const void *a, const void *b)
{
    const struct coverage_line *left = a, *right = b;
    return COMPARE(left->number, right->number);
}

static int compare_definitions(const void *a, const void *b)
{
    const struct coverage_definition *left = a, *right = b;
    return COMPARE(left->line, right->line);
}

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const struct coverage_file *)a)->path, ((const struct coverage_file *)b)->path);
}

static void finish_file(struct coverage_file *file)
{
    g_array_sort(file->lines, compare_lines);
    FOR_EACH_IN (file->lines, struct coverage_line, line) {
        line->count = coverage_combine(line->count, line->split_count, false);
        tally_add(&file->line_tally, line->count);
        for (size_t i = 0; line->branches && i < line->branches->len; i++) {
            const struct coverage_block *branch = line->branches->pdata[i];
            tally_add(&file->way_tally, branch->taken);
            tally_add(&file->way_tally, branch->not_taken);
        }
    }
    g_array_sort(file->definitions, compare_definitions);
    FOR_EACH_IN (file->definitions, struct coverage_definition, definition) {
        definition->count = coverage_combine(definition->count, definition->least_count, false);
        tally_add(&file->function_tally, definition->count);
    }
}

static void clear_file(void *row)
{
    struct coverage_file *file = row;
    FOR_EACH_IN (file->lines, struct coverage_line, line)
        g_clear_pointer(&line->branches, g_ptr_array_unref);
    g_array_unref(file->lines);
    g_array_unref(file->definitions);
}

GArray *coverage_files(const struct coverage *coverage)
{
    GArray *files = g_array_new(false, false, sizeof(struct coverage_file));
    g_array_set_clear_func(files, clear_file);
    AUTO_CLEAR(collector)
    collector = {coverage, .files = files, .sources = match_sources(coverage->profile),
                 .touched = g_array_new(false, false, sizeof(uint32_t))};
    FOR_EACH_IN (coverage->modules, struct coverage_module, module)
        collect_module(&collector, module);
    g_array_sort(files, compare_files);
    FOR_EACH_IN (files, struct coverage_file, file)
        finish_file(file);
    return files;
}
