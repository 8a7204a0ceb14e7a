#include "view/counts.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "view/figure.h"

enum {
    COUNT_WIDTH = 11,
    RATIO_WIDTH = 6,
};

#define CYCLES "cycles|cpu-cycles|cpu_cycles|unhalted_core_cycles"
#define INSTRUCTIONS \
    "instructions|instructions_retired|instruction_retired|inst_retired|retired_instructions"
#define NO_EVENT SIZE_MAX

static const struct {
    const char *part, *whole, *heading;
    double scale;
} known_ratios[] = {
    {INSTRUCTIONS, CYCLES, "IPC", 1},
    {"branch-misses", "branches|branch-instructions", "branch-miss%", 100},
    {"cache-misses", "cache-references", "cache-miss%", 100},
    {"l1-dcache-load-misses", "l1-dcache-loads", "L1d-miss%", 100},
    {"l1-icache-load-misses", "l1-icache-loads", "L1i-miss%", 100},
    {"llc-load-misses", "llc-loads", "LLC-miss%", 100},
    {"dtlb-load-misses", "dtlb-loads", "dTLB-miss%", 100},
    {"itlb-load-misses", "itlb-loads", "iTLB-miss%", 100},
    {"stalled-cycles-frontend", CYCLES, "front-stall%", 100},
    {"stalled-cycles-backend", CYCLES, "back-stall%", 100},
};

/* The first event that has one of these names, whatever follows its colon. */
static size_t find_event(const struct profile *profile, const char *names)
{
    g_auto(GStrv) wanted = g_strsplit(names, "|", 0);
    for (size_t i = 0; i < profile->events->len; i++) {
        const char *name = profile_event(profile, i)->name;
        g_autofree char *plain = g_ascii_strdown(name, strcspn(name, ":"));
        if (g_strv_contains((const char *const *)wanted, plain))
            return i;
    }
    return NO_EVENT;
}

static void add_column(struct counts_columns *columns, struct counts_column column,
                       const char *heading)
{
    const char *whole_end;
    g_strlcpy(column.heading, heading, sizeof column.heading);
    g_utf8_validate(column.heading, -1, &whole_end);
    column.heading[whole_end - column.heading] = '\0';
    column.width = MAX((int)strlen(column.heading), column.scale ? RATIO_WIDTH : COUNT_WIDTH);
    columns->columns[columns->count++] = column;
}

/* An event with no ratio of its own is shown for each thousand instructions. */
static void add_ratio(struct counts_columns *columns, size_t event)
{
    const struct profile *profile = columns->profile;
    for (size_t i = 0; i < G_N_ELEMENTS(known_ratios); i++) {
        size_t whole = find_event(profile, known_ratios[i].whole);
        if (whole == event)
            return;
        if (whole != NO_EVENT && find_event(profile, known_ratios[i].part) == event) {
            add_column(columns,
                       (struct counts_column){
                           .event = event, .per = whole, .scale = known_ratios[i].scale},
                       known_ratios[i].heading);
            return;
        }
    }
    size_t instructions = find_event(profile, INSTRUCTIONS);
    if (instructions == NO_EVENT || instructions == event ||
        profile_event(profile, event)->is_clock)
        return;
    g_autofree char *heading = g_strconcat(profile_event(profile, event)->name, "/ki", NULL);
    add_column(columns, (struct counts_column){.event = event, .per = instructions, .scale = 1000},
               heading);
}

struct counts_columns counts_columns(const struct profile *profile)
{
    struct counts_columns columns = {.profile = profile};
    for (size_t i = 0; i < profile->events->len; i++)
        if (i > 0 || !profile_event(profile, i)->is_clock)
            add_column(&columns, (struct counts_column){.event = i},
                       profile_event(profile, i)->name);
    for (size_t i = 0; i < profile->events->len; i++)
        add_ratio(&columns, i);
    return columns;
}

static double ratio(const struct counts_column *column, const uint64_t *counts)
{
    return column->scale * counts[column->event] / counts[column->per];
}

/* Exact while that fits the column. */
static char *format_cell(const struct profile *profile, const struct counts_column *column,
                         const uint64_t *counts)
{
    uint64_t count = counts[column->event];
    if (column->scale)
        return counts[column->per] ? g_strdup_printf("%.2f", ratio(column, counts)) : g_strdup("-");
    if (profile_event(profile, column->event)->is_clock)
        return g_strdup(FIGURE_SECONDS(clock_seconds(count)));
    return count < 1000000000 ? g_strdup(TEXT_COUNT(count))
                              : g_strdup_printf("%.3f G", count / 1e9);
}

void counts_append_headings(const struct counts_columns *columns, GString *row)
{
    for (size_t i = 0; i < columns->count; i++)
        g_string_append_printf(row, " %*s", columns->columns[i].width, columns->columns[i].heading);
}

void counts_append_cells(const struct counts_columns *columns, const uint64_t *counts, GString *row)
{
    bool has_any = false;
    for (size_t i = 0; counts && i < columns->profile->events->len; i++)
        has_any |= counts[i] > 0;
    for (size_t i = 0; i < columns->count; i++) {
        const struct counts_column *column = &columns->columns[i];
        g_autofree char *cell = has_any ? format_cell(columns->profile, column, counts) : NULL;
        g_string_append_printf(row, " %*s", column->width, cell ?: "");
    }
}

char *counts_describe(const struct profile *profile, const uint64_t *counts)
{
    struct counts_columns columns = counts_columns(profile);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < columns.count; i++) {
        g_autofree char *cell = format_cell(profile, &columns.columns[i], counts);
        g_string_append_printf(text, "%s%s %s", i ? ", " : "", cell, columns.columns[i].heading);
    }
    return g_string_free(text, false);
}

json_t *counts_json(const struct profile *profile, const uint64_t *counts)
{
    json_t *object = json_object();
    for (size_t i = 0; i < profile->events->len; i++)
        json_object_set_new(object, profile_event(profile, i)->name,
                            json_integer(MIN(counts[i], INT64_MAX)));
    struct counts_columns columns = counts_columns(profile);
    for (const struct counts_column *column = columns.columns;
         column < columns.columns + columns.count; column++)
        if (column->scale)
            json_object_set_new(object, column->heading,
                                counts[column->per] ? json_real(ratio(column, counts))
                                                    : json_null());
    return object;
}

uint64_t *counts_by_stack(const struct profile *profile)
{
    size_t width = profile->events->len;
    if (width == 0)
        return NULL;
    uint64_t *sums = g_new0(uint64_t, width * profile->stacks->len);
    FOR_EACH_SAMPLE (profile, sample)
        counts_add(profile, &sums[width * sample->stack], sample->counts);
    return sums;
}
