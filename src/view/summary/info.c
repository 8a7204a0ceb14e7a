#include "view/summary/info.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/streams.h"
#include "profile/summary.h"
#include "view/amount.h"
#include "view/figure.h"
#include "view/json_values.h"
#include "view/summary/info_modes.h"
#include "view/summary/shortfalls.h"

enum {
    LABEL_WIDTH = 16,
    FIGURE_WIDTH = 11,
};

/* The shortfalls that are shares of the stacks. */
static const struct {
    const char *label, *word, *meaning;
} doubts[] = {
    [SHORTFALL_TRUNCATED] = {"Truncated", "truncated", "do not reach their thread's root"},
    [SHORTFALL_UNKNOWN] = {"Unknown", "with unknown code", "hold code that nothing describes"},
    [SHORTFALL_MISSING_SCRIPT] = {"Script missing", "without their script",
                                  "lack frames of an interpreter's program"},
    [SHORTFALL_GUESSED] = {"Guessed", "guessed", "cross a frame without unwind rules"},
    [SHORTFALL_AMBIGUOUS] = {"Ambiguous", "ambiguous", "hold code whose address had several names"},
    [SHORTFALL_NO_SYMBOL] = {"No symbol", "ending without a symbol",
                             "end in a function that is known by its offset"},
};

static enum ink_style style_of(const struct shortfall *shortfall)
{
    return shortfall->is_notable ? INK_DOUBT : INK_PLAIN;
}

static bool rate_falls_short(const struct profile *profile, const struct profile_summary *summary)
{
    return summary->achieved_hz > 0 && summary->achieved_hz < 0.9 * profile->info.requested_hz;
}

static char *format_date(uint64_t date, bool for_people)
{
    g_autoptr(GDateTime) time = for_people ? g_date_time_new_from_unix_local(date / SECOND)
                                           : g_date_time_new_from_unix_utc(date / SECOND);
    if (!date || !time)
        return NULL;
    return for_people ? g_date_time_format(time, "%F %T %Z") : g_date_time_format_iso8601(time);
}

static void print_fact(const struct ink *ink, const char *label, const char *text)
{
    if (text && *text)
        ink_print(ink, INK_PLAIN, "%-*s%s\n", LABEL_WIDTH, label, text);
}

G_GNUC_PRINTF(5, 6)
static void print_figure(const struct ink *ink, enum ink_style style, const char *label,
                         const char *figure, const char *remark_format, ...)
{
    g_autofree char *remark = TEXT_FROM_ARGUMENTS(remark_format);
    ink_print(ink, style, "%-*s%*s", LABEL_WIDTH, label, FIGURE_WIDTH, figure);
    if (*remark)
        ink_print(ink, INK_FAINT, "  %s", remark);
    fputc('\n', ink->stream);
}

static void print_cpu_part(const struct ink *ink, const char *label, const struct shortfall *part,
                           const char *meaning)
{
    print_figure(ink, part->is_grave ? INK_DOUBT : INK_PLAIN, label,
                 FIGURE_SECONDS(clock_seconds(part->part)), "%s, %s",
                 FIGURE_SHARE(part->part, part->whole), meaning);
}

static void print_times(const struct ink *ink, const struct profile_totals *totals,
                        const struct shortfalls *shortfalls)
{
    if (totals->duration)
        print_figure(ink, INK_PLAIN, "Duration", FIGURE_SECONDS(clock_seconds(totals->duration)),
                     "by the clock");
    if (totals->cpu_time)
        print_figure(ink, INK_PLAIN, "CPU time", FIGURE_SECONDS(clock_seconds(totals->cpu_time)),
                     "while sampling was on");
    if (totals->kernel_time)
        print_cpu_part(ink, "  in the kernel", &shortfalls->of[SHORTFALL_KERNEL], "not sampled");
    if (totals->unsampled_time)
        print_cpu_part(ink, "  unsampled", &shortfalls->of[SHORTFALL_UNSAMPLED],
                       "ran outside the kernel and is in no sample");
}

static void print_sampling(const struct ink *ink, const struct profile *profile,
                           const struct profile_summary *summary)
{
    const struct profile_totals *totals = &profile->totals;
    g_autofree char *origin =
        profile->threads->len > 1
            ? g_strdup_printf("from %s of %s", FIGURE_PLURAL(summary->threads, "thread", "threads"),
                              FIGURE_PLURAL(summary->processes, "process", "processes"))
            : g_strdup("");
    print_figure(
        ink, INK_PLAIN, "Samples",
        TEXT_COUNT(profile_chosen_stream(profile) ? profile_sums(profile)->rows : summary->samples),
        "%s", origin);

    uint32_t asked = profile->info.requested_hz;
    if (asked && summary->achieved_hz > 0)
        print_figure(ink, rate_falls_short(profile, summary) ? INK_DOUBT : INK_PLAIN, "Rate",
                     FIGURE_PLURAL(llround(summary->achieved_hz), "Hz", "Hz"), "of %s Hz asked",
                     TEXT_COUNT(asked));
    else if (asked)
        print_figure(ink, INK_PLAIN, "Rate asked", FIGURE_PLURAL(asked, "Hz", "Hz"), "%s", "");

    if (totals->lost)
        print_figure(ink, INK_DOUBT, "Lost", TEXT_COUNT(totals->lost), "taken and dropped");
    else if (asked)
        print_figure(ink, INK_PLAIN, "Lost", "0", "%s", "");
    if (totals->throttled)
        print_figure(ink, INK_DOUBT, "Throttled", TEXT_COUNT(totals->throttled),
                     "times the kernel suspended sampling; lower the rate (-F)");
}

static const char *count_stacks(char buffer[static 64], const struct profile *profile,
                                uint64_t weight)
{
    return profile_chosen_stream(profile) ? amount_phrase(buffer, profile, weight)
                                          : text_format_count(buffer, weight);
}

static void print_stacks(const struct ink *ink, const struct profile *profile,
                         const struct quality_counts *stacks, const struct shortfalls *shortfalls)
{
    uint64_t samples = stacks->samples;
    print_figure(ink, INK_TITLE, "Whole and named", FIGURE_SHARE(stacks->whole_named, samples),
                 "%s reach the root, with no unknown or missing frame",
                 count_stacks((char[64]){0}, profile, stacks->whole_named));
    print_figure(ink, INK_PLAIN, "Whole stacks", FIGURE_SHARE(stacks->complete, samples),
                 "%s reach their thread's root",
                 count_stacks((char[64]){0}, profile, stacks->complete));
    if (profile->totals.captured)
        print_figure(ink, INK_PLAIN, "  captured", FIGURE_SHARE(profile->totals.captured, samples),
                     "%s were deeper than the kernel's copy", TEXT_COUNT(profile->totals.captured));
    for (size_t i = 0; i < G_N_ELEMENTS(doubts); i++) {
        const struct shortfall *doubt = &shortfalls->of[i];
        if (doubt->part)
            print_figure(ink, style_of(doubt), doubts[i].label, FIGURE_SHARE(doubt->part, samples),
                         "%s %s", count_stacks((char[64]){0}, profile, doubt->part),
                         doubts[i].meaning);
        else
            print_figure(ink, INK_PLAIN, doubts[i].label, "none", "%s", "");
    }
}

static void print_shortfall(const struct ink *ink, const struct shortfall *shortfall)
{
    g_autofree char *line = shortfall_describe(shortfall);
    ink_print(ink, shortfall->is_grave ? INK_DOUBT : INK_PLAIN, "%s\n",
              shortfall->is_notable ? line : shortfall->text);
}

static void print_cures(const struct ink *ink, const struct shortfalls *shortfalls)
{
    bool is_first = true;
    for (size_t i = 0; i < SHORTFALL_KIND_COUNT; i++) {
        if (!shortfalls->of[i].is_notable)
            continue;
        fputs(is_first ? "\n" : "", ink->stream);
        print_shortfall(ink, &shortfalls->of[i]);
        is_first = false;
    }
}

static void print_pauses(const struct ink *ink, const char *title, const char *what,
                         const struct profile_marker_sum *pauses)
{
    if (pauses->count)
        print_figure(ink, INK_PLAIN, title, TEXT_COUNT(pauses->count),
                     "%s, of %s in all and %s at most", what, FIGURE_SECONDS(pauses->seconds),
                     FIGURE_SECONDS(pauses->longest));
}

static void print_runtime(const struct ink *ink, const struct profile_summary *summary)
{
    const struct profile_marker_sum *markers = summary->markers;
    if (summary->generated_functions)
        print_figure(ink, INK_PLAIN, "JIT functions", TEXT_COUNT(summary->generated_functions),
                     "compiled versions, sampled or not");
    if (markers[MARKER_MISSED].count)
        print_figure(ink, INK_PLAIN, "  missed", TEXT_COUNT(markers[MARKER_MISSED].count),
                     "more were compiled than were seen");
    if (markers[MARKER_DEOPTIMIZED].count)
        print_figure(ink, INK_PLAIN, "Deoptimised", TEXT_COUNT(markers[MARKER_DEOPTIMIZED].count),
                     "times; 'jitscope explain' says whether that matters");
    print_pauses(ink, "Collections", "pauses for garbage", &markers[MARKER_COLLECTED]);
    print_pauses(ink, "Safepoints", "pauses of any kind", &markers[MARKER_SAFEPOINT]);
}

void info_print(const struct ink *ink, const struct profile *profile)
{
    struct profile_summary summary = profile_summarize(profile);
    struct shortfalls shortfalls =
        shortfalls_find(&summary.stacks, &profile->totals, &profile->info);
    g_autofree char *date = format_date(profile->info.start_date, true);
    print_fact(ink, "Command", profile->info.command);
    print_fact(ink, "Folder", profile->info.directory);
    print_fact(ink, "Started", date);
    print_fact(ink, "Engine", profile->info.engine);
    print_fact(ink, "Processor", profile->info.architecture);
    fputc('\n', ink->stream);

    if (summary.samples) {
        print_stacks(ink, profile, &summary.stacks, &shortfalls);
        fputc('\n', ink->stream);
    }
    print_times(ink, &profile->totals, &shortfalls);
    print_sampling(ink, profile, &summary);
    print_runtime(ink, &summary);
    if (profile->info.is_wall || profile->events->len || profile->streams->len > 1 ||
        *profile->info.focus)
        fputc('\n', ink->stream);
    info_modes_print(ink, profile, &summary);
    print_cures(ink, &shortfalls);
}

static void print_brief_losses(const struct ink *ink, const struct profile *profile,
                               const struct profile_summary *summary,
                               const struct shortfalls *shortfalls)
{
    const struct profile_totals *totals = &profile->totals;
    /* What is in no stack has a line however small it is, since no row below holds it. */
    for (size_t i = 0; i < SHORTFALL_KIND_COUNT; i++)
        if (shortfalls->of[i].is_notable || (i >= G_N_ELEMENTS(doubts) && shortfalls->of[i].part))
            print_shortfall(ink, &shortfalls->of[i]);
    if (totals->throttled)
        ink_print(ink, INK_DOUBT, "The kernel suspended sampling %s\n",
                  FIGURE_PLURAL(totals->throttled, "time", "times"));
    if (rate_falls_short(profile, summary))
        ink_print(ink, INK_DOUBT, "Only %s Hz were reached, %s\n",
                  TEXT_COUNT(llround(summary->achieved_hz)),
                  profile->info.is_weighted ? "and weights by CPU time make up for that"
                                            : "so times are too low");
}

void info_print_brief(const struct ink *ink, const struct profile *profile)
{
    struct profile_summary summary = profile_summarize(profile);
    struct shortfalls shortfalls =
        shortfalls_find(&summary.stacks, &profile->totals, &profile->info);
    uint32_t hz = profile->info.requested_hz;
    /* A compiler's command line would fill the screen. `info` has all of it. */
    const glong longest = 200;
    g_autofree char *command = g_utf8_substring(
        profile->info.command, 0, MIN(g_utf8_strlen(profile->info.command, -1), longest));
    if (*command)
        ink_print(ink, INK_TITLE, "%s%s\n", command,
                  strlen(command) < strlen(profile->info.command) ? "…" : "");
    if (summary.samples)
        ink_print(ink, INK_PLAIN, "%s of stacks are whole and named; ",
                  FIGURE_SHARE(summary.stacks.whole_named, summary.samples));
    ink_print(ink, INK_PLAIN, "%s",
              FIGURE_PLURAL(profile_chosen_stream(profile) ? profile_sums(profile)->rows
                                                           : summary.samples,
                            "sample", "samples"));
    if (hz)
        ink_print(ink, INK_PLAIN, " at %s Hz (%s)", TEXT_COUNT(hz),
                  FIGURE_SECONDS((double)summary.samples / hz));
    for (size_t i = 0; i < G_N_ELEMENTS(doubts); i++) {
        const struct shortfall *doubt = &shortfalls.of[i];
        if (doubt->part && !doubt->is_notable)
            ink_print(ink, INK_PLAIN, ", %s %s", FIGURE_SHARE(doubt->part, doubt->whole),
                      doubts[i].word);
    }
    fputc('\n', ink->stream);
    info_modes_print(ink, profile, &summary);
    print_brief_losses(ink, profile, &summary, &shortfalls);
}

json_t *info_json(const struct profile *profile)
{
    const struct profile_info *info = &profile->info;
    const struct profile_totals *totals = &profile->totals;
    struct profile_summary summary = profile_summarize(profile);
    const struct quality_counts *stacks = &summary.stacks;
    struct shortfalls shortfalls = shortfalls_find(stacks, totals, info);
    g_autofree char *date = format_date(info->start_date, false);
    json_t *warnings = json_array();
    for (size_t i = 0; i < profile->warnings->len; i++)
        json_array_append_new(warnings, json_string(profile->warnings->pdata[i]));

    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"command", json_text_or_null(info->command)},
        {"directory", json_text_or_null(info->directory)},
        {"started", json_text_or_null(date)},
        {"engine", json_text_or_null(info->engine)},
        {"architecture", json_text_or_null(info->architecture)},
        {"duration_seconds", json_seconds_or_null(totals->duration)},
        {"cpu_seconds", json_seconds_or_null(totals->cpu_time)},
        {"unsampled_kernel_seconds",
         totals->cpu_time ? json_real(clock_seconds(totals->kernel_time)) : json_null()},
        {"unsampled_seconds",
         totals->cpu_time ? json_real(clock_seconds(totals->unsampled_time)) : json_null()},
        {"sufficient_hz", json_number_or_null(profile_sufficient_hz(totals))},
        {"kernel_stacks", json_boolean(info->has_kernel_stacks)},
        {"requested_hz", json_number_or_null(info->requested_hz)},
        {"achieved_hz", summary.achieved_hz > 0 ? json_real(summary.achieved_hz) : json_null()},
        {"samples", json_integer(summary.samples)},
        {"lost", json_integer(totals->lost)},
        {"throttled", json_integer(totals->throttled)},
        {"whole_named_stacks", json_integer(stacks->whole_named)},
        {"complete_stacks", json_integer(stacks->complete)},
        {"joined_stacks", json_integer(totals->captured)},
        {"truncated_stacks", json_integer(summary.samples - stacks->complete)},
        {"guessed_stacks", json_integer(stacks->guessed)},
        {"unknown_stacks", json_integer(stacks->unknown)},
        {"ambiguous_stacks", json_integer(stacks->ambiguous)},
        {"missing_script_stacks", json_integer(quality_count_missing(stacks))},
        {"no_symbol_stacks", json_integer(stacks->no_symbol)},
        {"shortfalls", shortfalls_json(&shortfalls)},
        {"thread_count", json_integer(summary.threads)},
        {"process_count", json_integer(summary.processes)},
        {"generated_functions", json_integer(summary.generated_functions)},
        {"warnings", warnings},
    };
    json_t *object = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        json_object_set_new(object, members[i].key, members[i].value);
    info_modes_add_json(object, profile, &summary);
    return object;
}
