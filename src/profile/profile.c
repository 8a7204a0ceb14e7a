#include "profile/profile.h"

#include <string.h>

#include "base/containers/search.h"
#include "base/containers/sort.h"
#include "base/text.h"
#include "code/signature.h"

static GArray *create_table(size_t row_size)
{
    return g_array_new(false, false, row_size);
}

static uint32_t append(GArray *table, const void *row)
{
    return g_array_append_vals(table, row, 1)->len - 1;
}

static void clear_code(void *row)
{
    struct profile_code *code = row;
    g_clear_pointer(&code->bytes, g_bytes_unref);
    g_clear_pointer(&code->positions, g_array_unref);
    g_clear_pointer(&code->notes, g_array_unref);
    g_clear_pointer(&code->references, g_array_unref);
}

static void add_fixed_rows(struct profile *profile)
{
    profile_add_module(profile, (struct profile_module){0});
    append(profile->functions, &(struct profile_function){"", "", "", .label = ""});
    append(profile->sources, &(struct profile_source){.file = ""});
    profile_add_code(profile, (struct profile_code){0});
    append(profile->locations, &(struct profile_location){0});
    append(profile->stacks, &(struct profile_stack){0});
    profile_add_thread(profile, (struct profile_thread){0});
    append(profile->streams, &(struct profile_stream){"", ""});
    append(profile->labels, &(struct profile_label){"", "", 0});

    const char *name = "[truncated]";
    struct profile_function function = {.name = profile_string(profile, name, strlen(name))};
    struct profile_code code = {.function = profile_intern_function(profile, function)};
    struct profile_location location = {.code = profile_add_code(profile, code)};
    uint32_t stack = profile_intern_stack(profile, 0, profile_intern_location(profile, location));
    profile_stack(profile, stack)->flags = PROFILE_STACK_TRUNCATED;
}

struct profile *profile_create(void)
{
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){
        .info = {.command = "", .directory = "", .engine = "", .architecture = "", .focus = ""},
        .modules = create_table(sizeof(struct profile_module)),
        .functions = create_table(sizeof(struct profile_function)),
        .sources = create_table(sizeof(struct profile_source)),
        .codes = create_table(sizeof(struct profile_code)),
        .locations = create_table(sizeof(struct profile_location)),
        .stacks = create_table(sizeof(struct profile_stack)),
        .threads = create_table(sizeof(struct profile_thread)),
        .streams = create_table(sizeof(struct profile_stream)),
        .labels = create_table(sizeof(struct profile_label)),
        .markers = create_table(sizeof(struct profile_marker)),
        .events = create_table(sizeof(struct profile_event)),
        .samples = samples_create(),
        .sums = g_new0(struct sample_sums, 1),
        .source_files = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .process_names = g_ptr_array_new(),
        .signatures = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .warnings = g_ptr_array_new(),
    };
    g_array_set_clear_func(profile->codes, clear_code);
    add_fixed_rows(profile);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    GArray *tables[] = {profile->modules,   profile->functions, profile->sources, profile->codes,
                        profile->locations, profile->stacks,    profile->threads, profile->streams,
                        profile->labels,    profile->markers,   profile->events};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
    samples_destroy(profile->samples);
    sample_sums_clear(profile->sums);
    g_free(profile->sums);
    g_hash_table_unref(profile->source_files);
    g_ptr_array_unref(profile->process_names);
    g_hash_table_unref(profile->signatures);
    g_ptr_array_unref(profile->warnings);
    text_table_clear(&profile->strings);
    row_table_clear(&profile->function_ids);
    row_table_clear(&profile->source_ids);
    row_table_clear(&profile->location_ids);
    row_table_clear(&profile->stack_ids);
    id_table_clear(&profile->line_ids);
    g_free(profile);
}

/* One object, so that every empty string in a row is the same pointer. */
static const char empty[] = "";

static const char *or_empty(const char *text)
{
    return text && *text ? text : empty;
}

const char *profile_string(struct profile *profile, const char *text, size_t length)
{
    if (length == 0)
        return empty;
    if (text_is_printable(text, length))
        return text_table_add(&profile->strings, text, length);
    g_autofree char *printable = text_printable(text, length);
    return text_table_add(&profile->strings, printable, strlen(printable));
}

uint32_t profile_add_module(struct profile *profile, struct profile_module module)
{
    module.path = or_empty(module.path);
    module.build_id = or_empty(module.build_id);
    return append(profile->modules, &module);
}

uint32_t profile_add_source(struct profile *profile, struct profile_source source)
{
    source.file = or_empty(source.file);
    return append(profile->sources, &source);
}

uint32_t profile_add_code(struct profile *profile, struct profile_code code)
{
    if (!code.tier || !*code.tier)
        code.tier = code_kind_name(code.kind);
    return append(profile->codes, &code);
}

uint32_t profile_add_thread(struct profile *profile, struct profile_thread thread)
{
    thread.name = or_empty(thread.name);
    g_ptr_array_add(profile->process_names, (char *)empty);
    return append(profile->threads, &thread);
}

const char *profile_relative_path(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    bool is_inside = length > 0 && strncmp(path, directory, length) == 0 && path[length] == '/';
    return is_inside ? path + length + 1 : path;
}

char *profile_label(const struct profile_function *function, const char *directory)
{
    if (!function->is_script || !*function->file)
        return g_strdup(function->name);
    const char *file = profile_relative_path(function->file, directory);
    return function->line ? g_strdup_printf("%s (%s:%u)", function->name, file, function->line)
                          : g_strdup_printf("%s (%s)", function->name, file);
}

void profile_set_label(struct profile *profile, uint32_t id, const char *label, bool has_signature)
{
    struct profile_function *function = profile_function(profile, id);
    if (!g_str_equal(label, function->label))
        function->label = profile_string(profile, label, strlen(label));
    g_autofree char *signature =
        has_signature ? signature_of(function->name, function->linkage_name) : NULL;
    if (signature)
        g_hash_table_add(profile->signatures, signature_squeeze(signature));
}

uint32_t profile_function_column(const struct profile_function *function)
{
    const char *colon = function->is_script ? strrchr(function->linkage_name, ':') : NULL;
    return colon ? g_ascii_strtoull(colon + 1, NULL, 10) : 0;
}

bool profile_code_is_known_by_address(const struct profile *profile,
                                      const struct profile_code *code)
{
    const struct profile_function *function = profile_function(profile, code->function);
    /* A name with `@` is a stub, of which a module may have two for one function. */
    return (code->kind == CODE_NATIVE || code->kind == CODE_KERNEL) && code->module && !code->pid &&
           !*function->file && !strchr(function->name, '@') && function->name[0] != '[';
}

static const char *make_label(struct profile *profile, const struct profile_function *function)
{
    if (!function->is_script || !*function->file)
        return function->name;
    g_autofree char *label = profile_label(function, profile->info.directory);
    return profile_string(profile, label, strlen(label));
}

/* Strings are interned, so their pointers stand for them. */
static bool have_same_details(const struct profile_function *left,
                              const struct profile_function *right)
{
    return left->linkage_name == right->linkage_name && left->file == right->file &&
           left->line == right->line && left->module == right->module;
}

uint32_t profile_intern_function(struct profile *profile, struct profile_function function)
{
    function.name = or_empty(function.name);
    function.linkage_name = or_empty(function.linkage_name);
    function.file = or_empty(function.file);
    /* The details do not fit a key. If their hash is taken by others, the next number serves. */
    uint64_t key = id_table_hash((uintptr_t)function.linkage_name, function.module) << 32 |
                   id_table_hash((uintptr_t)function.file, function.line);
    uint32_t *id;
    do
        id = row_table_slot(&profile->function_ids, profile_string_number(function.name), key++);
    while (*id && !have_same_details(profile_function(profile, *id), &function));
    if (!*id) {
        function.label = make_label(profile, &function);
        *id = append(profile->functions, &function);
    }
    return *id;
}

uint32_t profile_intern_source(struct profile *profile, struct profile_source source)
{
    source.file = or_empty(source.file);
    uint32_t *line = id_table_slot(&profile->line_ids, (uintptr_t)source.file, source.line);
    if (!*line)
        *line = profile->line_ids.count;
    uint32_t *id = row_table_slot(&profile->source_ids, source.function,
                                  (uint64_t)source.caller << 32 | *line);
    if (!*id)
        *id = append(profile->sources, &source);
    return *id;
}

uint32_t profile_source_at(const struct profile_code *code, uint32_t offset)
{
    if (!code->positions)
        return 0;
    const struct profile_position *positions = (const void *)code->positions->data;
    size_t count = SEARCH_COUNT(code->positions->len, i, positions[i].offset <= offset);
    return count ? positions[count - 1].source : 0;
}

uint32_t profile_intern_location(struct profile *profile, struct profile_location location)
{
    const struct profile_code *code = profile_code(profile, location.code);
    if (!location.source)
        location.source = profile_source_at(code, location.offset);
    if (!location.source) {
        struct profile_source source = {.function = code->function,
                                        .file = profile_function(profile, code->function)->file};
        location.source = profile_intern_source(profile, source);
    }
    uint32_t *id =
        row_table_slot(&profile->location_ids, location.code,
                       (uint64_t)location.offset << 32 | location.source << 1 | location.guessed);
    if (!*id)
        *id = append(profile->locations, &location);
    return *id;
}

void profile_trim(struct profile *profile)
{
    row_table_clear(&profile->stack_ids);
}

static void index_stacks(struct profile *profile)
{
    for (uint32_t id = 1; id < profile->stacks->len; id++) {
        const struct profile_stack *stack = profile_stack(profile, id);
        *row_table_slot(&profile->stack_ids, stack->caller, stack->location) = id;
    }
}

uint32_t profile_intern_stack(struct profile *profile, uint32_t caller, uint32_t location)
{
    if (profile->stack_ids.length == 0)
        index_stacks(profile);
    uint32_t *id = row_table_slot(&profile->stack_ids, caller, location);
    if (*id)
        return *id;
    struct profile_stack stack = {caller, location, profile_stack(profile, caller)->flags};
    return *id = append(profile->stacks, &stack);
}

const struct sample_sums *profile_sums(const struct profile *profile)
{
    sample_sums_update(profile->sums, profile->samples, profile->stacks->len, profile->threads->len,
                       profile->events->len);
    return profile->sums;
}

void profile_warn(struct profile *profile, const char *format, ...)
{
    g_autofree char *text = TEXT_FROM_ARGUMENTS(format);
    const char *warning = profile_string(profile, text, strlen(text));
    if (!g_ptr_array_find(profile->warnings, warning, NULL))
        g_ptr_array_add(profile->warnings, (char *)warning);
}

static int compare_load_times(const void *a, const void *b, void *profile)
{
    return COMPARE(profile_code(profile, *(const uint32_t *)a)->load_time,
                   profile_code(profile, *(const uint32_t *)b)->load_time);
}

void profile_sort_by_load_time(const struct profile *profile, GArray *code_ids)
{
    sort_if_needed(code_ids, compare_load_times, (void *)profile);
}
