#include "profile/focus.h"

#include <fnmatch.h>

bool focus_glob_matches(const char *pattern, const char *name)
{
    return g_str_equal(pattern, name) || fnmatch(pattern, name, 0) == 0;
}

bool focus_matches(const struct profile_function *function, const char *pattern)
{
    return focus_glob_matches(pattern, function->name) ||
           (function->is_script && focus_glob_matches(pattern, function->label)) ||
           (*function->linkage_name && g_str_equal(pattern, function->linkage_name));
}

bool *focus_select_sources(const struct profile *profile, const char *pattern)
{
    bool *selected = g_new0(bool, profile->sources->len);
    for (size_t id = 1; id < profile->sources->len; id++) {
        const struct profile_source *source = profile_source(profile, id);
        selected[id] = selected[source->caller] ||
                       focus_matches(profile_function(profile, source->function), pattern);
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

void focus_settle(struct profile *profile)
{
    if (!*profile->info.focus)
        return;
    g_autofree bool *selected = select_stacks(profile);
    size_t kept = 0;
    for (size_t i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        if (selected[sample->stack])
            *profile_sample(profile, kept++) = *sample;
        else
            profile->totals.unfocused += sample->weight;
    }
    g_array_set_size(profile->samples, kept);
}
