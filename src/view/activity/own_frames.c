#include "view/activity/own_frames.h"

struct folding {
    struct activities *activities;
    uint32_t *stacks;
    uint32_t locations[ACTIVITY_COUNT], roots[ACTIVITY_COUNT];
};

static void free_folding(void *pointer)
{
    g_autofree struct folding *folding = pointer;
    activities_destroy(folding->activities);
    g_free(folding->stacks);
}

static uint32_t add_location(struct profile *profile, enum activity activity)
{
    g_autofree char *text = g_strdup_printf("[%s]", activity_name(activity));
    const char *name = profile_string(profile, text, strlen(text));
    struct profile_code code = {
        profile_intern_function(profile, (struct profile_function){.name = name}),
        .flags = PROFILE_CODE_ACTIVITY, .kind = CODE_STUB, .tier = "runtime"};
    profile_set_label(profile, code.function, name, false);
    return profile_intern_location(
        profile, (struct profile_location){.code = profile_add_code(profile, code)});
}

static bool fold_sample(const void *context, struct profile_sample *sample)
{
    const struct folding *folding = context;
    enum activity by_thread = folding->activities->threads[sample->thread].activity;
    if (activities_of(folding->activities, sample) == ACTIVITY_IDLE)
        sample->stack = folding->roots[ACTIVITY_IDLE];
    else
        sample->stack = by_thread == ACTIVITY_COUNT ? folding->stacks[sample->stack]
                                                    : folding->roots[by_thread];
    return true;
}

void own_frames_keep(struct profile *profile, struct activities *activities)
{
    size_t count = profile->stacks->len;
    g_autofree uint32_t *kept = g_new0(uint32_t, count);
    struct folding *folding = g_new(struct folding, 1);
    *folding = (struct folding){activities, .stacks = g_new0(uint32_t, count)};
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        folding->locations[activity] = add_location(profile, activity);
        folding->roots[activity] = profile_intern_stack(profile, 0, folding->locations[activity]);
    }
    kept[PROFILE_TRUNCATED_STACK] = folding->stacks[PROFILE_TRUNCATED_STACK] =
        PROFILE_TRUNCATED_STACK;
    for (uint32_t id = PROFILE_TRUNCATED_STACK + 1; id < count; id++) {
        struct profile_stack stack = *profile_stack(profile, id);
        enum activity activity = activities->stacks[id].activity;
        bool is_runtimes = own_frames_name_activity(activity, true);
        bool is_kept =
            activities->is_own[profile_location(profile, stack.location)->code] && !is_runtimes;
        kept[id] = !is_kept ? kept[stack.caller]
                   : kept[stack.caller] == stack.caller
                       ? id
                       : profile_intern_stack(profile, kept[stack.caller], stack.location);
        folding->stacks[id] =
            own_frames_name_activity(activity, kept[id] > PROFILE_TRUNCATED_STACK)
                ? profile_intern_stack(profile, kept[id], folding->locations[activity])
                : kept[id];
    }
    profile_trim(profile);
    samples_add_step(profile->samples, fold_sample, folding, free_folding);
}
