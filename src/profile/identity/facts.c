#include "profile/identity/facts.h"

#include <string.h>

#include "base/containers/search.h"
#include "code/signature.h"

uint32_t fact_texts_add(struct fact_texts *texts, const char *text)
{
    if (!text || !*text)
        return 0;
    if (!texts->by_number)
        texts->by_number = g_ptr_array_new();
    const char *copy = text_table_add(&texts->table, text, strlen(text));
    if (text_table_number(copy) > texts->by_number->len)
        g_ptr_array_add(texts->by_number, (char *)copy);
    return text_table_number(copy);
}

const char *fact_text(const struct fact_texts *texts, const struct function_facts *facts,
                      enum fact fact)
{
    return facts->of[fact] ? texts->by_number->pdata[facts->of[fact] - 1] : "";
}

void fact_texts_clear(struct fact_texts *texts)
{
    text_table_clear(&texts->table);
    text_table_clear(&texts->labels);
    g_clear_pointer(&texts->by_number, g_ptr_array_unref);
}

/* For each module, its facts. Copies of one file count as the first. */
static struct function_facts *describe_modules(const struct profile *profile,
                                               struct fact_texts *texts)
{
    struct function_facts *modules = g_new0(struct function_facts, profile->modules->len);
    AUTO_CLEAR(id_table) by_build = {0};
    for (uint32_t id = 1; id < profile->modules->len; id++) {
        const struct profile_module *module = profile_module(profile, id);
        /* `perf inject` makes a file of each compiled version. */
        if (g_pattern_match_simple("jitted-*-*.so", basename(module->path))) {
            modules[id].of[FACT_MODULE] = modules[id].of[FACT_MODULE_NAME] =
                fact_texts_add(texts, "jitted");
            continue;
        }
        uint64_t build = modules[id].of[FACT_VERSION] = fact_texts_add(texts, module->build_id);
        uint32_t *first = id_table_slot(&by_build, build, build ? 0 : id);
        *first = *first ?: id;
        const char *path = profile_module(profile, *first)->path;
        modules[id].of[FACT_MODULE] = fact_texts_add(texts, path);
        bool has_brackets = path[0] == '[' && g_str_has_suffix(path, "]");
        g_autofree char *name =
            has_brackets ? g_strndup(path + 1, strlen(path) - 2) : g_strdup(basename(path));
        modules[id].of[FACT_MODULE_NAME] = fact_texts_add(texts, name);
    }
    return modules;
}

static void set_file(struct function_facts *facts, struct fact_texts *texts, const char *file)
{
    facts->of[FACT_FILE] = fact_texts_add(texts, file);
    facts->of[FACT_FILE_NAME] = fact_texts_add(texts, basename(file));
}

static void describe_script(struct function_facts *facts, const struct profile *profile,
                            const struct profile_function *function, struct fact_texts *texts)
{
    facts->of[FACT_NAME] = fact_texts_add(texts, function->name);
    set_file(facts, texts, profile_relative_path(function->file, profile->info.directory));
    facts->of[FACT_DETAIL] = profile_function_column(function);
    const struct profile_source_file *file =
        g_hash_table_lookup(profile->source_files, function->file);
    char checksum[16] = "";
    if (file)
        g_snprintf(checksum, sizeof checksum, "%u", file->crc32);
    facts->of[FACT_VERSION] = fact_texts_add(texts, checksum);
}

/* `static`, or in a namespace without a name. */
static bool may_be_internal(const char *mangled)
{
    for (const char *mark = mangled; (mark = strchr(mark, 'L')); mark++)
        if (g_ascii_isdigit(mark[1]))
            return true;
    return strstr(mangled, "_GLOBAL__N");
}

/* Where compilers are run from several folders, one header has several relative paths. */
static const char *skip_dots(const char *path)
{
    while (g_str_has_prefix(path, "./") || g_str_has_prefix(path, "../"))
        path = strchr(path, '/') + 1;
    return path;
}

static void describe_compiled(struct function_facts *facts, const struct profile_function *function,
                              struct fact_texts *texts)
{
    const char *name = function->name, *linkage_name = function->linkage_name;
    g_autofree char *stem =
        g_strndup(name, function->module ? signature_stem_length(name) : strlen(name));
    g_autofree char *signature = signature_of(name, linkage_name);
    facts->of[FACT_NAME] = fact_texts_add(texts, stem);
    facts->of[FACT_SIGNATURE] = fact_texts_add(texts, signature);
    set_file(facts, texts, skip_dots(function->file));
    facts->is_mangled = signature && g_str_has_prefix(linkage_name, "_Z");
    if (signature && !facts->is_mangled && !g_str_equal(signature, linkage_name))
        facts->of[FACT_LINKAGE] = fact_texts_add(texts, linkage_name);
    /* A managed method is named with its class; one that DWARF describes has no dot. */
    facts->is_known_by_type = facts->is_mangled
                                  ? !may_be_internal(linkage_name)
                                  : signature && (facts->of[FACT_LINKAGE] || strchr(name, '.'));
}

static void add_codes(const struct profile *profile, struct function_facts *all)
{
    for (uint32_t id = 1; id < profile->codes->len; id++) {
        const struct profile_code *code = profile_code(profile, id);
        struct function_facts *facts = &all[code->function];
        if (!facts->row)
            continue;
        facts->has_code = true;
        const struct profile_function *function = profile_function(profile, code->function);
        if (profile_code_is_known_by_address(profile, code) && !facts->is_known_by_type &&
            !signature_is_of_part(*function->linkage_name ? function->linkage_name
                                                          : function->name))
            facts->of[FACT_DETAIL] = code->address;
    }
}

static void add_samples(const struct profile *profile, struct function_facts *all)
{
    const uint64_t *weights = profile_sums(profile)->by_stack;
    g_autofree float *totals = g_new0(float, profile->stacks->len);
    for (uint32_t id = profile->stacks->len; id-- > 1;) {
        const struct profile_stack *stack = profile_stack(profile, id);
        uint32_t source = profile_location(profile, stack->location)->source;
        totals[stack->caller] += totals[id] += weights[id];
        for (; source; source = profile_source(profile, source)->caller)
            if (all[profile_source(profile, source)->function].row)
                all[profile_source(profile, source)->function].samples += totals[id];
    }
}

struct function_facts *function_facts_gather(const struct profile *profile, const bool *wanted,
                                             struct fact_texts *texts)
{
    g_autofree struct function_facts *modules = describe_modules(profile, texts);
    struct function_facts *all = g_new0(struct function_facts, profile->functions->len);
    for (uint32_t id = 1; id < profile->functions->len; id++) {
        if (!wanted[id])
            continue;
        const struct profile_function *function = profile_function(profile, id);
        struct function_facts *facts = &all[id];
        *facts = modules[function->module];
        facts->row = id;
        facts->full_name = function->name;
        facts->is_script = function->is_script && *function->file;
        facts->of[FACT_LINE] = function->line;
        if (facts->is_script)
            describe_script(facts, profile, function, texts);
        else
            describe_compiled(facts, function, texts);
    }
    add_codes(profile, all);
    add_samples(profile, all);
    return all;
}

void function_facts_join(struct function_facts *facts, struct function_facts *leader)
{
    facts->same = leader;
    leader->samples += facts->samples;
    leader->has_code |= facts->has_code;
    if (g_strcmp0(facts->full_name, leader->full_name) != 0)
        leader->full_name = NULL;
    for (enum fact fact = 0; fact < FACT_COUNT; fact++)
        leader->of[fact] = leader->of[fact] ?: facts->of[fact];
}

int function_facts_compare(const struct function_facts *left, const struct function_facts *right,
                           unsigned mask)
{
    for (enum fact fact = 0; fact < FACT_COUNT; fact++)
        if (mask >> fact & 1 && left->of[fact] != right->of[fact])
            return COMPARE(left->of[fact], right->of[fact]);
    return left->is_script - right->is_script;
}

static int compare_pointers(const void *a, const void *b, void *mask)
{
    return function_facts_compare(*(struct function_facts *const *)a,
                                  *(struct function_facts *const *)b, GPOINTER_TO_UINT(mask));
}

struct fact_group function_facts_sort(GPtrArray *list, unsigned mask)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->len; i++)
        if (!((struct function_facts *)list->pdata[i])->same)
            list->pdata[kept++] = list->pdata[i];
    g_ptr_array_set_size(list, kept);
    size_t sorted = 1;
    while (sorted < kept &&
           function_facts_compare(list->pdata[sorted - 1], list->pdata[sorted], mask) <= 0)
        sorted++;
    if (sorted < kept)
        g_ptr_array_sort_with_data(list, compare_pointers, GUINT_TO_POINTER(mask));
    return (struct fact_group){(struct function_facts **)list->pdata, list->len};
}

struct fact_group fact_group_take(struct fact_group *rest, unsigned mask)
{
    struct fact_group group = {rest->members, 0};
    while (group.count < rest->count &&
           function_facts_compare(rest->members[0], rest->members[group.count], mask) == 0)
        group.count++;
    if (group.count)
        *rest = (struct fact_group){rest->members + group.count, rest->count - group.count};
    return group;
}

bool fact_group_differs(struct fact_group group, enum fact fact)
{
    for (size_t i = 1; i < group.count; i++)
        if (group.members[i]->of[fact] != group.members[0]->of[fact])
            return true;
    return false;
}
