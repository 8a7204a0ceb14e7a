#include "record/write/focus_filter.h"

#include "base/containers/each.h"
#include "base/text.h"
#include "profile/focus.h"

enum {
    MAX_NAMES = 1 << 16
};

enum verdict {
    MATCHES = 1 << 0,
    MAY_MATCH = 1 << 1,
    AWAITS_NAME = 1 << 2, /* from a debug file */
};

struct stack {
    uint32_t caller, site;
    uint64_t held; /* the weight of the samples that were kept only while it awaited a name */
    uint8_t verdict;
};

struct focus_filter {
    char *pattern, *directory;
    GByteArray *sites; /* a verdict for each id */
    GArray *stacks;
    GHashTable *names; /* to suggest from */
    bool has_matched;
};

struct focus_filter *focus_filter_create(const char *pattern, const char *directory)
{
    struct focus_filter *filter = g_new(struct focus_filter, 1);
    *filter = (struct focus_filter){
        g_strdup(pattern), g_strdup(directory ?: ""), g_byte_array_new(),
        g_array_new(false, true, sizeof(struct stack)),
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    g_byte_array_append(filter->sites, &(uint8_t){0}, 1);
    focus_filter_restart(filter);
    return filter;
}

void focus_filter_restart(struct focus_filter *filter)
{
    g_byte_array_set_size(filter->sites, 1);
    g_array_set_size(filter->stacks, PROFILE_TRUNCATED_STACK + 1);
}

void focus_filter_destroy(struct focus_filter *filter)
{
    g_free(filter->pattern);
    g_free(filter->directory);
    g_byte_array_unref(filter->sites);
    g_array_unref(filter->stacks);
    g_hash_table_unref(filter->names);
    g_free(filter);
}

static bool matches(struct focus_filter *filter, const struct function_name *name)
{
    if (!name->name)
        return false;
    g_autofree char *shown = text_printable(name->name, strlen(name->name));
    if (!filter->has_matched && g_hash_table_size(filter->names) < MAX_NAMES)
        g_hash_table_add(filter->names, g_strdup(shown));
    struct profile_function function = {shown, name->linkage_name ?: "", name->file ?: "",
                                        name->line, .is_script = name->is_script};
    g_autofree char *label = profile_label(&function, filter->directory);
    function.label = label;
    return focus_matches(&function, filter->pattern);
}

void focus_filter_set_site(struct focus_filter *filter, uint32_t site, const struct code *code,
                           uint32_t offset, bool awaits_name)
{
    bool is_match = matches(filter, &code->function);
    for (uint32_t id = source_table_find(code->sources, offset); id && !is_match;
         id = source_table_get(code->sources, id)->caller)
        is_match = matches(filter, &source_table_get(code->sources, id)->function);
    uint8_t verdict = is_match ? MATCHES : code->kind == CODE_UNKNOWN ? MAY_MATCH : 0;
    g_byte_array_set_size(filter->sites, MAX(filter->sites->len, site + 1));
    filter->sites->data[site] = verdict | (awaits_name ? AWAITS_NAME : 0);
}

static struct stack *stack_at(const struct focus_filter *filter, uint32_t id)
{
    return &g_array_index(filter->stacks, struct stack, id);
}

static uint8_t judge(const struct focus_filter *filter, uint32_t caller, uint32_t site)
{
    return stack_at(filter, caller)->verdict | filter->sites->data[site];
}

void focus_filter_add_stack(struct focus_filter *filter, uint32_t caller, uint32_t site)
{
    struct stack stack = {caller, site, .verdict = judge(filter, caller, site)};
    g_array_append_val(filter->stacks, stack);
}

void focus_filter_review(struct focus_filter *filter)
{
    FOR_EACH_IN (filter->stacks, struct stack, stack)
        stack->verdict = judge(filter, stack->caller, stack->site);
}

void focus_filter_add_late_code(struct focus_filter *filter, const struct code *code)
{
    filter->has_matched |= matches(filter, &code->function);
    for (uint32_t id = 1; code->sources && id <= code->sources->sources->len; id++)
        filter->has_matched |= matches(filter, &source_table_get(code->sources, id)->function);
}

enum focus_choice focus_filter_choose(struct focus_filter *filter, uint32_t id, uint64_t weight)
{
    struct stack *stack = stack_at(filter, id);
    filter->has_matched |= stack->verdict & MATCHES;
    if (stack->verdict != AWAITS_NAME)
        return stack->verdict ? FOCUS_KEEP : FOCUS_DROP;
    stack->held += weight;
    return FOCUS_HOLD;
}

uint64_t focus_filter_release(struct focus_filter *filter, struct quality_meter *kept)
{
    uint64_t dropped = 0;
    for (uint32_t id = 0; id < filter->stacks->len; id++) {
        const struct stack *stack = stack_at(filter, id);
        filter->has_matched |= stack->held && stack->verdict & MATCHES;
        if (stack->verdict & ~AWAITS_NAME)
            quality_meter_add_sample(kept, id, stack->held);
        else
            dropped += stack->held;
    }
    return dropped;
}

char *focus_filter_complaint(const struct focus_filter *filter)
{
    if (filter->has_matched)
        return NULL;
    guint count;
    g_autofree const char **names =
        (const char **)g_hash_table_get_keys_as_array(filter->names, &count);
    g_autofree char *near = text_near_names(filter->pattern, names, count, 5);
    if (near)
        return g_strdup_printf("--focus '%s' matched no sampled function; did you mean %s?",
                               filter->pattern, near);
    return g_strdup_printf("--focus '%s' matched no sampled function; record without it, and "
                           "'jitscope report' lists their names",
                           filter->pattern);
}
