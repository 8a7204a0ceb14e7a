#include "cli/record/events.h"

#include "base/error.h"
#include "base/streams.h"

enum {
    SHORTEST_INTERVAL = 1 << 10,
    LONGEST_INTERVAL = 1 << 30,
};

void record_event_options_clear(struct record_event_options *given)
{
    g_strfreev(given->events);
    g_free(given->period);
    g_free(given->allocation_interval);
}

/* Acts on the names that are our own. Returns the others, for the kernel, or NULL. */
static char *take_own_events(const char *list, struct recorder_options *options)
{
    g_auto(GStrv) names = g_strsplit(list, ",", 0);
    g_autoptr(GPtrArray) rest = g_ptr_array_new();
    bool wants_cpu = false;
    for (char **name = names; *name; name++) {
        if (g_str_equal(*name, "cpu"))
            wants_cpu = true;
        else if (g_str_equal(*name, "wall"))
            options->is_wall = true;
        else if (g_str_equal(*name, STREAM_ALLOC))
            options->streams.allocations = true;
        else if (g_str_equal(*name, STREAM_LOCK))
            options->streams.locks = true;
        else
            g_ptr_array_add(rest, *name);
    }
    if (*names && rest->len == 0) {
        options->is_muted = !wants_cpu && !options->is_wall;
        return NULL;
    }
    if (wants_cpu && !g_ptr_array_find_with_equal_func(rest, "task-clock", g_str_equal, NULL))
        g_ptr_array_insert(rest, 0, "task-clock");
    g_ptr_array_add(rest, NULL);
    return g_strjoinv(",", (char **)rest->pdata);
}

static bool interpret_interval(const char *text, struct stream_options *streams, GError **error)
{
    char *unit;
    double bytes = g_ascii_strtod(text, &unit);
    const char *const units = "kmg", *scale = *unit ? strchr(units, g_ascii_tolower(*unit)) : NULL;
    bytes *= scale ? 1 << 10 * (scale - units + 1) : 1;
    if (!streams->allocations)
        return error_set_code(error, ERROR_USAGE, "--alloc-interval goes with -e alloc");
    if (!g_regex_match_simple("^([kmg]i?)?b?$", unit, G_REGEX_RAW | G_REGEX_CASELESS, 0) ||
        !(bytes >= SHORTEST_INTERVAL && bytes <= LONGEST_INTERVAL))
        return error_set_code(error, ERROR_USAGE,
                              "--alloc-interval needs a size from 1k to 1g, such as 512k, not '%s'",
                              text);
    streams->allocation_interval = bytes;
    return true;
}

bool record_events_interpret(const struct record_event_options *given,
                             struct recorder_options *options, struct counter_set *counters,
                             GError **error)
{
    g_autofree char *all = given->events ? g_strjoinv(",", given->events) : NULL;
    g_autofree char *list = all ? take_own_events(all, options) : NULL;
    if ((list && !counter_set_parse(counters, list, options->hz, error)) ||
        (given->allocation_interval &&
         !interpret_interval(given->allocation_interval, &options->streams, error)))
        return false;
    options->counters = list ? counters : NULL;
    bool is_clock = !list || counter_is_clock(&counters->counters[0]);
    if (options->is_wall && !is_clock)
        return error_set_code(
            error, ERROR_USAGE,
            "--wall measures time, so a clock must come first, as in -e task-clock,%s", list);
    if (given->period && is_clock)
        return error_set_code(
            error, ERROR_USAGE,
            "--period is for a first event that is no clock; set a clock's rate with -F%s",
            options->streams.allocations ? ", and that of allocations with --alloc-interval" : "");
    if (given->period &&
        !g_ascii_string_to_unsigned(given->period, 10, 1, INT64_MAX, &counters->period, NULL))
        return error_set_code(error, ERROR_USAGE,
                              "--period needs a count of at least 1, such as 100003, not '%s'",
                              given->period);
    return true;
}
