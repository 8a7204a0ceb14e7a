#include "view/filter.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "code/signature.h"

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

static bool in_tier(const struct profile *profile, uint32_t stack, const char *tier)
{
    uint32_t location = profile_stack(profile, stack)->location;
    return filter_tier_matches(profile_code(profile, profile_location(profile, location)->code),
                               tier);
}

static bool weigh_by_event(struct profile *profile, const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    size_t event = 0, kept = 0;
    for (; event < profile->events->len &&
           g_ascii_strcasecmp(profile_event(profile, event)->name, name) != 0;
         event++)
        g_string_append_printf(names, "%s%s", event ? ", " : "",
                               profile_event(profile, event)->name);
    if (event == profile->events->len)
        return error_set(error, "this profile has not counted '%s'; %s%s", name,
                         event ? "it has " : "record it with -e", names->str);
    for (size_t i = 0; i < profile->samples->len; i++) {
        struct profile_sample sample = *profile_sample(profile, i);
        if ((sample.weight = profile_counts(profile, &sample)[event]))
            *profile_sample(profile, kept++) = sample;
    }
    g_array_set_size(profile->samples, kept);
    profile->info.weighed_by = profile_event(profile, event)->name;
    profile->info.requested_hz = 0;
    return true;
}

bool filter_apply(const struct filter *filter, struct profile *profile, GError **error)
{
    bool by_time = filter->from || filter->to;
    if (!filter->thread && !filter->tier && !by_time && !filter->states && !filter->event)
        return true;
    if (by_time && !profile->info.has_times)
        return error_set(error, "this profile has no times, so --time cannot select from it");
    if (filter->states && !(filter->states & 1 << THREAD_RUNNING) && !profile->info.is_wall)
        return error_set(error, "this profile has only running threads; record it with --wall");
    if (filter->event && !weigh_by_event(profile, filter->event, error))
        return false;

    g_autofree bool *threads = select_threads(profile, filter->thread);
    size_t kept = 0;
    for (size_t i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        if (threads[sample->thread] && sample->time >= filter->from &&
            (!filter->states || filter->states >> sample->state & 1) &&
            (!filter->to || sample->time < filter->to) &&
            (!filter->tier || in_tier(profile, sample->stack, filter->tier)))
            *profile_sample(profile, kept++) = *sample;
    }
    g_array_set_size(profile->samples, kept);
    /* They are known only for the whole run. */
    struct profile_totals *totals = &profile->totals;
    totals->cpu_time = totals->kernel_time = totals->joined = 0;
    totals->unsampled_time = totals->unsampled_threads = totals->too_deep = 0;

    if (kept > 0)
        return true;
    return error_set(error,
                     "no sample is selected; the profile lasts %.2f s, and 'jitscope report --by "
                     "thread' or '--by tier' lists what it holds",
                     clock_seconds(profile->totals.duration));
}
