#include "view/reshape.h"

#include "base/error.h"
#include "profile/focus.h"
#include "view/activity/own_frames.h"

/* For each stack, whether a function on it matches one of the patterns. */
static bool *find_stacks(const struct profile *profile, const char *const *patterns)
{
    bool *found = g_new0(bool, profile->stacks->len);
    for (; *patterns; patterns++) {
        g_autofree bool *sources = focus_select_sources(profile, *patterns);
        for (uint32_t id = 1; id < profile->stacks->len; id++) {
            const struct profile_stack *stack = profile_stack(profile, id);
            found[id] |=
                found[stack->caller] || sources[profile_location(profile, stack->location)->source];
        }
    }
    return found;
}

static bool is_found(const void *found, struct profile_sample *sample)
{
    return ((const bool *)found)[sample->stack];
}

static bool is_not_found(const void *found, struct profile_sample *sample)
{
    return !is_found(found, sample);
}

static bool replace_stack(const void *stacks, struct profile_sample *sample)
{
    sample->stack = ((const uint32_t *)stacks)[sample->stack];
    return true;
}

static void drop_inlined_calls(struct profile *profile)
{
    size_t count = profile->stacks->len;
    uint32_t *stacks = g_new0(uint32_t, count);
    for (uint32_t id = 1; id < count; id++) {
        struct profile_stack stack = *profile_stack(profile, id);
        struct profile_location location = *profile_location(profile, stack.location);
        bool is_changed = stacks[stack.caller] != stack.caller ||
                          profile_source(profile, location.source)->caller;
        while (profile_source(profile, location.source)->caller)
            location.source = profile_source(profile, location.source)->caller;
        stacks[id] = is_changed ? profile_intern_stack(profile, stacks[stack.caller],
                                                       profile_intern_location(profile, location))
                                : id;
    }
    profile_trim(profile);
    samples_add_step(profile->samples, replace_stack, stacks, g_free);
}

bool reshape_apply(const struct filter *filter, struct profile *profile, GError **error)
{
    if (filter->focus) {
        samples_add_step(profile->samples, is_found, find_stacks(profile, filter->focus), g_free);
        if (profile_sums(profile)->rows == 0)
            return filter_no_function(profile, filter->focus[0], error);
    }
    if (filter->exclude) {
        samples_add_step(profile->samples, is_not_found, find_stacks(profile, filter->exclude),
                         g_free);
        if (profile_sums(profile)->rows == 0)
            return error_set(error, "--exclude leaves no sample");
    }
    if (filter->focus || filter->exclude)
        filter_forget_totals(profile);
    if (filter->is_own)
        own_frames_keep(profile, activities_create(profile));
    if (filter->has_no_inlining)
        drop_inlined_calls(profile);
    return true;
}
