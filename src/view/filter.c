#include "view/filter.h"

#include <math.h>

#include "base/clock.h"
#include "base/containers/each.h"
#include "base/error.h"
#include "base/text.h"
#include "code/signature.h"
#include "profile/streams.h"

bool filter_tier_matches(const struct profile_code *code, const char *tier)
{
    /* What follows a comma, as in "C2, detour", tells of an edit to code of that tier. */
    size_t length = strlen(tier);
    return (g_ascii_strncasecmp(tier, code->tier, length) == 0 &&
            (!code->tier[length] || code->tier[length] == ',')) ||
           g_ascii_strcasecmp(tier, code_kind_name(code->kind)) == 0;
}

bool filter_no_function(const struct profile *profile, const char *pattern, GError **error)
{
    g_autofree const char **names = g_new(const char *, profile->functions->len);
    for (size_t id = 0; id < profile->functions->len; id++)
        names[id] = strchr(pattern, '(') ? profile_function(profile, id)->label
                                         : profile_function(profile, id)->name;
    g_autofree char *near = text_near_names(pattern, names + 1, profile->functions->len - 1, 5);
    if (near)
        return error_set(error, "no function matches '%s'; did you mean %s?", pattern, near);
    return error_set(error, "no function matches '%s'; 'jitscope report' lists the functions",
                     pattern);
}

/* A main thread shares its number with its process, and then the number means the thread. */
static bool *select_threads(const struct profile *profile, const char *wanted)
{
    guint64 number = 0;
    bool is_number =
        wanted && g_ascii_string_to_unsigned(wanted, 10, 1, G_MAXUINT32, &number, NULL);
    bool is_thread_id = false;
    for (size_t id = 1; id < profile->threads->len; id++)
        is_thread_id |= profile_thread(profile, id)->tid == number;

    bool *selected = g_new(bool, profile->threads->len);
    for (size_t id = 0; id < profile->threads->len; id++) {
        const struct profile_thread *thread = profile_thread(profile, id);
        selected[id] = !wanted || signature_glob_matches(wanted, thread->name) ||
                       (is_number && number == (is_thread_id ? thread->tid : thread->pid));
    }
    return selected;
}

static bool *select_stacks(const struct profile *profile, const char *tier)
{
    bool *selected = g_new0(bool, profile->stacks->len);
    for (uint32_t id = 1; id < profile->stacks->len; id++) {
        const struct profile_stack *stack = profile_stack(profile, id);
        const struct profile_code *code =
            profile_code(profile, profile_location(profile, stack->location)->code);
        selected[id] =
            code->kind == CODE_CLASS ? selected[stack->caller] : filter_tier_matches(code, tier);
    }
    return selected;
}

static bool weigh_by_count(const void *event, struct profile_sample *sample)
{
    return sample->stream || (sample->weight = sample->counts[*(const size_t *)event]);
}

static void weigh_by_event(struct profile *profile, size_t index)
{
    samples_add_step(profile->samples, weigh_by_count, g_memdup2(&index, sizeof index), g_free);
    profile->info.weighed_by = profile_event(profile, index)->name;
    profile->info.unit = profile_event(profile, index)->is_clock ? "nanoseconds" : "count";
}

static bool is_named(const char *name, const char *wanted, GString *others)
{
    g_string_append_printf(others, "%s%s", others->len ? ", " : "", name);
    return g_ascii_strcasecmp(name, wanted) == 0;
}

static bool choose_event(struct profile *profile, const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    if (profile->info.requested_hz && is_named(profile->info.is_wall ? "wall" : "cpu", name, names))
        return true;
    for (size_t i = 0; i < profile->events->len && !profile->info.weighed_by; i++)
        if (is_named(profile_event(profile, i)->name, name, names))
            weigh_by_event(profile, i);
    for (uint32_t id = 1; id < profile->streams->len && !profile->info.weighed_by; id++)
        if (is_named(profile_stream(profile, id)->name, name, names))
            profile_choose_stream(profile, id);
    if (!profile->info.weighed_by)
        return error_set(error, "this profile has not counted '%s'; %s%s%srecord it with -e", name,
                         names->len ? "it has " : "", names->str, names->len ? "; " : "");
    profile->info.requested_hz = 0;
    return true;
}

struct selection {
    bool *threads;
    bool *stacks; /* NULL for all */
    uint64_t from, to;
    unsigned states;
    double period; /* of wall time; else 0 */
};

/* One sample stands for all the periods of a wait, which end at its time. Some may lie outside. */
static bool clip_to_range(const struct selection *selection, struct profile_sample *sample)
{
    if (!selection->period || sample->weight < 2)
        return sample->time >= selection->from && sample->time < selection->to;
    double after_end = floor(((double)sample->time - selection->to) / selection->period) + 1;
    double after_start = floor(((double)sample->time - selection->from) / selection->period) + 1;
    double inside =
        (selection->from ? MIN(after_start, sample->weight) : sample->weight) - MAX(after_end, 0);
    sample->weight = inside >= sample->weight ? sample->weight : (uint64_t)MAX(inside, 0);
    return sample->weight > 0;
}

static bool is_selected(const void *context, struct profile_sample *sample)
{
    const struct selection *selection = context;
    return selection->threads[sample->thread] && clip_to_range(selection, sample) &&
           selection->states >> sample->state & 1 &&
           (!selection->stacks || selection->stacks[sample->stack]);
}

static void free_selection(void *pointer)
{
    struct selection *selection = pointer;
    g_free(selection->threads);
    g_free(selection->stacks);
    g_free(selection);
}

static void select_markers(GArray *markers, const struct selection *selection)
{
    size_t kept = 0;
    FOR_EACH_IN (markers, struct profile_marker, marker)
        if ((marker->time >= selection->from || marker_kind_is_lasting(marker->kind)) &&
            marker->time < selection->to)
            g_array_index(markers, struct profile_marker, kept++) = *marker;
    g_array_set_size(markers, kept);
}

void filter_forget_totals(struct profile *profile)
{
    struct profile_totals *totals = &profile->totals;
    totals->cpu_time = totals->kernel_time = totals->captured = 0;
    totals->unsampled_time = totals->unsampled_threads = totals->too_deep = 0;
}

double filter_wall_period(const struct profile *profile)
{
    const struct profile_info *info = &profile->info;
    bool is_time = info->is_wall && !info->weighed_by && !profile_chosen_stream(profile);
    return is_time && info->requested_hz ? (double)SECOND / info->requested_hz : 0;
}

bool filter_apply(const struct filter *filter, struct profile *profile, GError **error)
{
    bool by_time = filter->from || filter->to;
    if (!filter->event)
        profile_choose_default_stream(profile);
    if (!filter->thread && !filter->tier && !by_time && !filter->states && !filter->event)
        return true;
    if (by_time && !profile->info.has_times)
        return error_set(error, "this profile has no times, so --time cannot select from it");
    if (filter->states && !(filter->states & 1 << THREAD_RUNNING) && !profile->info.is_wall)
        return error_set(error, "this profile has only running threads; record it with --wall");
    unsigned states = filter->states ?: ~0U;
    if (profile->info.is_wall && g_strcmp0(filter->event, "cpu") == 0)
        states &= 1 << THREAD_RUNNING;
    else if (filter->event && !choose_event(profile, filter->event, error))
        return false;
    bool selects = filter->thread || filter->tier || by_time || states != ~0U;
    /* That nothing was allocated, or no one waited, is an answer. */
    if (!selects && (profile_chosen_stream(profile) || !profile->info.weighed_by))
        return true;

    struct selection *selection = g_new(struct selection, 1);
    *selection = (struct selection){select_threads(profile, filter->thread),
                                    filter->tier ? select_stacks(profile, filter->tier) : NULL,
                                    filter->from,
                                    filter->to ?: UINT64_MAX,
                                    states,
                                    filter_wall_period(profile)};
    select_markers(profile->markers, selection);
    samples_add_step(profile->samples, is_selected, selection, free_selection);
    filter_forget_totals(profile);
    return profile_sums(profile)->rows > 0 ||
           error_set(error,
                     "no sample is selected; the profile lasts %.2f s, and 'jitscope report --by "
                     "thread' or '--by tier' lists what it holds",
                     clock_seconds(profile->totals.duration));
}
