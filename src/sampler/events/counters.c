#include "sampler/events/counters.h"

#include <linux/perf_event.h>
#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/late_library.h"
#include "base/text.h"
#include "sampler/events/kernel_events.h"

#define PFM(function) LATE_FUNCTION("libpfm.so.4", function)

/* Guesses at how many there are in a second, for a first period. */
#define CYCLES_A_SECOND 3e9
#define OTHER_EVENTS_A_SECOND 1e8

enum name_source {
    NAMES_GENERIC,
    NAMES_OF_THIS_MODEL,
    NAMES_OF_OTHER_MODELS,
};

static bool is_source(const pfm_pmu_info_t *pmu, enum name_source source)
{
    if (source == NAMES_GENERIC)
        return pmu->pmu == PFM_PMU_PERF_EVENT;
    return pmu->type == PFM_PMU_TYPE_CORE && pmu->is_present == (source == NAMES_OF_THIS_MODEL);
}

/* libpfm4 lists the kernel's tracepoints, in lower case, among its generic events. */
static bool is_plain_name(const char *name)
{
    return g_ascii_isupper(*name) && !g_str_has_suffix(name, "-OUTPUT") &&
           !g_str_equal(name, "DUMMY");
}

static GPtrArray *list_names(enum name_source source)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    if (!PFM(pfm_initialize))
        return names;
    PFM(pfm_initialize)();
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (PFM(pfm_get_pmu_info)(id, &pmu) != PFM_SUCCESS || !is_source(&pmu, source))
            continue;
        for (int index = pmu.first_event; index >= 0; index = PFM(pfm_get_event_next)(index)) {
            pfm_event_info_t event = {.size = sizeof event};
            if (PFM(pfm_get_event_info)(index, PFM_OS_NONE, &event) == PFM_SUCCESS &&
                !g_str_has_prefix(event.name, "PERF_COUNT_") &&
                !(source == NAMES_GENERIC && !is_plain_name(event.name)))
                g_ptr_array_add(names, g_ascii_strdown(event.name, -1));
        }
    }
    return names;
}

GPtrArray *counter_generic_names(void)
{
    return list_names(NAMES_GENERIC);
}

GPtrArray *counter_model_names(void)
{
    GPtrArray *names = list_names(NAMES_OF_THIS_MODEL);
    kernel_events_list(names);
    return names;
}

static bool explain_unknown(const char *name, GError **error)
{
    g_autofree char *event = g_ascii_strdown(name, strcspn(name, ":."));
    g_autoptr(GPtrArray) foreign = list_names(NAMES_OF_OTHER_MODELS);
    if (g_ptr_array_find_with_equal_func(foreign, event, g_str_equal, NULL))
        return error_set(error,
                         "this processor lacks the event '%s', which belongs to another model; "
                         "'jitscope doctor --events' lists those that it has",
                         name);
    g_autoptr(GPtrArray) names = counter_generic_names();
    g_ptr_array_extend_and_steal(names, counter_model_names());
    g_autofree char *near =
        text_near_names(event, (const char *const *)names->pdata, names->len, 3);
    if (near)
        return error_set_code(error, ERROR_USAGE, "no event '%s'; did you mean %s?", name, near);
    return error_set_code(error, ERROR_USAGE,
                          "no event '%s'; 'jitscope doctor --events' lists those that work here",
                          name);
}

static bool parse(struct counter *counter, const char *name, GError **error)
{
    if (!PFM(pfm_initialize))
        return error_set(error, "-e needs libpfm.so.4 to name events; install the package libpfm4");
    struct perf_event_attr attribute = {.size = sizeof attribute};
    pfm_perf_encode_arg_t encoding = {&attribute, .size = sizeof encoding};
    int result = PFM(pfm_initialize)();
    if (result == PFM_SUCCESS)
        result =
            PFM(pfm_get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
    uint64_t number;
    if (result == PFM_ERR_NOTFOUND && kernel_events_find(name, &number)) {
        *counter = (struct counter){g_strdup(name), PERF_TYPE_RAW, .config = number};
        return true;
    }
    if (result == PFM_ERR_NOTFOUND)
        return explain_unknown(name, error);
    if (result != PFM_SUCCESS)
        return error_set_code(
            error, ERROR_USAGE,
            "cannot use the event '%s': %s; write it as EVENT, EVENT:UMASK or rHEX", name,
            PFM(pfm_strerror)(result));
    *counter = (struct counter){g_strdup(name),          attribute.type,    attribute.config,
                                attribute.config1,       attribute.config2, attribute.exclude_user,
                                attribute.exclude_kernel};
    return true;
}

/* A fixed period gives every sample the same weight. An odd one keeps out of step with loops. */
static uint64_t choose_period(const struct counter *counter, uint32_t hz)
{
    if (counter_is_clock(counter))
        return SECOND / hz;
    if (!counter_is_hardware(counter))
        return 1;
    bool is_frequent =
        counter->type == PERF_TYPE_HARDWARE && (counter->config == PERF_COUNT_HW_CPU_CYCLES ||
                                                counter->config == PERF_COUNT_HW_REF_CPU_CYCLES ||
                                                counter->config == PERF_COUNT_HW_INSTRUCTIONS);
    return (uint64_t)((is_frequent ? CYCLES_A_SECOND : OTHER_EVENTS_A_SECOND) / hz) | 17;
}

bool counter_set_parse(struct counter_set *set, const char *list, uint32_t hz, GError **error)
{
    g_auto(GStrv) names = g_strsplit(list, ",", 0);
    if (g_strv_length(names) > COUNTER_SET_MAX)
        return error_set_code(error, ERROR_USAGE, "-e takes %d events at most", COUNTER_SET_MAX);
    if (!*names || g_strv_contains((const char *const *)names, ""))
        return error_set_code(error, ERROR_USAGE,
                              "-e needs names with commas between them, such as "
                              "cycles,instructions, not '%s'",
                              list);
    for (char **name = names; *name; name++, set->count++) {
        if (g_strv_contains((const char *const *)name + 1, *name))
            return error_set_code(error, ERROR_USAGE, "-e names '%s' twice; once is enough", *name);
        if (!parse(&set->counters[set->count], *name, error))
            return false;
    }
    set->period = choose_period(&set->counters[0], hz);
    return true;
}

void counter_set_clear(struct counter_set *set)
{
    while (set->count > 0)
        g_free(set->counters[--set->count].name);
}

bool counter_is_clock(const struct counter *counter)
{
    return counter->type == PERF_TYPE_SOFTWARE && (counter->config == PERF_COUNT_SW_TASK_CLOCK ||
                                                   counter->config == PERF_COUNT_SW_CPU_CLOCK);
}

bool counter_is_hardware(const struct counter *counter)
{
    return counter->type != PERF_TYPE_SOFTWARE && counter->type != PERF_TYPE_TRACEPOINT;
}

bool counter_needs_kernel(const struct counter *counter)
{
    return counter->excludes_user || counter->type == PERF_TYPE_TRACEPOINT ||
           (counter->type == PERF_TYPE_SOFTWARE &&
            (counter->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
             counter->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
             counter->config == PERF_COUNT_SW_CGROUP_SWITCHES));
}
