#include "profile/focus.h"

#include <string.h>

#include "code/signature.h"
#include "profile/capacity.h"
#include "profile/identity/identity.h"

static bool matches_script(const struct profile_function *function, const char *label,
                           const char *pattern)
{
    if (!function->is_script || !*function->file)
        return false;
    g_autofree char *with_column = g_strdup_printf("%.*s:%u)", (int)strlen(label) - 1, label,
                                                   profile_function_column(function));
    return signature_glob_matches(pattern, label) || g_str_equal(pattern, with_column);
}

static bool matches_name(const struct profile_function *function, const char *pattern)
{
    size_t stem = function->is_script ? 0 : signature_stem_length(function->name);
    return signature_matches(pattern, function->name, function->linkage_name) ||
           (stem && stem == strlen(pattern) && strncmp(pattern, function->name, stem) == 0);
}

/* The start of ` (a.c)` at the end of a pattern, or NULL. */
static const char *find_place(const struct profile_function *function, const char *pattern)
{
    return !function->is_script && g_str_has_suffix(pattern, ")") ? g_strrstr(pattern, " (") : NULL;
}

static bool matches_path(const char *place, const char *path, uint32_t line)
{
    g_autofree char *with_line = g_strdup_printf("%s:%u", basename(path), line);
    return *path &&
           (signature_glob_matches(place, path) || signature_glob_matches(place, basename(path)) ||
            (line && g_str_equal(place, with_line)));
}

/* `f(char*)` is a glob that fits `f(char**)` too, so one that names an overload means only that. */
static bool names_other_overload(const struct profile *profile,
                                 const struct profile_function *function, const char *pattern)
{
    g_autofree char *wanted = strchr(pattern, '(') ? signature_squeeze(pattern) : NULL;
    if (!wanted || !g_hash_table_contains(profile->signatures, wanted))
        return false;
    g_autofree char *signature = signature_of(function->name, function->linkage_name);
    g_autofree char *own = signature_squeeze(signature ?: function->label);
    return !g_str_equal(wanted, own);
}

static bool matches_in_place(const struct profile *profile, const struct profile_function *function,
                             const char *pattern)
{
    const char *start = find_place(function, pattern);
    if (!start)
        return false;
    g_autofree char *name = g_strndup(pattern, start - pattern);
    g_autofree char *place = g_strndup(start + 2, strlen(start + 2) - 1);
    g_autofree char *bracketed = g_strconcat("[", place, "]", NULL);
    const char *module = profile_module(profile, function->module)->path;
    return matches_name(function, name) && !names_other_overload(profile, function, name) &&
           (matches_path(place, function->file, function->line) || matches_path(place, module, 0) ||
            g_str_equal(bracketed, module));
}

bool focus_selects(const struct profile *profile, uint32_t id, const char *pattern)
{
    const struct profile_function *function = profile_function(profile, id);
    if (g_str_equal(pattern, function->label))
        return true;
    if (matches_name(function, pattern))
        return !names_other_overload(profile, function, pattern);
    if (!function->is_script)
        return matches_in_place(profile, function, pattern);
    g_autofree char *label = profile_label(function, profile->info.directory);
    return matches_script(function, label, pattern);
}

bool focus_matches(const struct profile_function *function, const char *pattern)
{
    const char *place = find_place(function, pattern);
    g_autofree char *name = place ? g_strndup(pattern, place - pattern) : NULL;
    return matches_name(function, pattern) || matches_script(function, function->label, pattern) ||
           (name && matches_name(function, name));
}

bool *focus_select_functions(const struct profile *profile, const char *pattern)
{
    g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
    for (uint32_t id = 1; id < profile->functions->len; id++)
        if (focus_selects(profile, id, pattern))
            g_hash_table_add(labels, (char *)profile_function(profile, id)->label);
    bool *selected = g_new0(bool, profile->functions->len);
    for (uint32_t id = 1; id < profile->functions->len; id++)
        selected[id] = g_hash_table_contains(labels, profile_function(profile, id)->label);
    return selected;
}

bool *focus_select_sources(const struct profile *profile, const char *pattern)
{
    g_autofree bool *functions = focus_select_functions(profile, pattern);
    bool *selected = g_new0(bool, profile->sources->len);
    for (size_t id = 1; id < profile->sources->len; id++) {
        const struct profile_source *source = profile_source(profile, id);
        selected[id] = selected[source->caller] || functions[source->function];
    }
    return selected;
}

static bool *select_stacks(const struct profile *profile)
{
    g_autofree bool *sources = focus_select_sources(profile, profile->info.focus);
    bool *stacks = g_new0(bool, profile->stacks->len);
    for (size_t id = 1; id < profile->stacks->len; id++) {
        const struct profile_stack *stack = profile_stack(profile, id);
        stacks[id] =
            stacks[stack->caller] || sources[profile_location(profile, stack->location)->source];
    }
    return stacks;
}

static bool is_selected(const void *selected, struct profile_sample *sample)
{
    return ((const bool *)selected)[sample->stack];
}

void focus_settle(struct profile *profile)
{
    if (!*profile->info.focus)
        return;
    identity_settle(profile);
    bool *selected = select_stacks(profile);
    const uint64_t *weights = profile_sums(profile)->by_stack;
    for (size_t id = 1; id < profile->stacks->len; id++)
        if (!selected[id])
            profile->totals.unfocused = capacity_add(profile->totals.unfocused, weights[id]);
    samples_add_step(profile->samples, is_selected, selected, g_free);
}
