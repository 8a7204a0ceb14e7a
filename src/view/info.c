#include "view/info.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/summary.h"
#include "view/figure.h"
#include "view/info_modes.h"
#include "view/json_values.h"

enum {
    LABEL_WIDTH = 16,
    FIGURE_WIDTH = 11,
};

/* A share of the samples whose stack should be read with care. */
struct doubt {
    const char *label;
    const char *word;
    const char *meaning;
    uint64_t samples;
};

struct doubts {
    struct doubt rows[4];
};

static struct doubts list_doubts(const struct profile_summary *summary)
{
    return (struct doubts){{
        {"Truncated", "truncated", "do not reach their thread's root",
         summary->samples - summary->complete},
        {"Guessed", "guessed", "cross a frame without unwind rules", summary->guessed},
        {"Unknown", "with unknown code", "hold code that nothing describes", summary->unknown},
        {"Ambiguous", "ambiguous", "hold code whose address had several names", summary->ambiguous},
    }};
}

static enum ink_style doubt_style(uint64_t part, uint64_t whole)
{
    return part > whole / 50 ? INK_DOUBT : INK_PLAIN;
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

static void print_times(const struct ink *ink, const struct profile_totals *totals)
{
    if (totals->duration)
        print_figure(ink, INK_PLAIN, "Duration", FIGURE_SECONDS(clock_seconds(totals->duration)),
                     "by the clock");
    if (totals->cpu_time)
        print_figure(ink, INK_PLAIN, "CPU time", FIGURE_SECONDS(clock_seconds(totals->cpu_time)),
                     "while sampling was on");
    if (totals->kernel_time)
        print_figure(ink, totals->kernel_time > totals->cpu_time / 5 ? INK_DOUBT : INK_PLAIN,
                     "  in the kernel", FIGURE_SECONDS(clock_seconds(totals->kernel_time)),
                     "%s, not sampled; record as root to see into it",
                     FIGURE_SHARE(totals->kernel_time, totals->cpu_time));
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
    print_figure(ink, INK_PLAIN, "Samples", TEXT_COUNT(summary->samples), "%s", origin);

    uint32_t asked = profile->info.requested_hz;
    if (asked && summary->achieved_hz > 0)
        print_figure(ink, rate_falls_short(profile, summary) ? INK_DOUBT : INK_PLAIN, "Rate",
                     FIGURE_PLURAL(llround(summary->achieved_hz), "Hz", "Hz"), "of %s Hz asked",
                     TEXT_COUNT(asked));
    else if (asked)
        print_figure(ink, INK_PLAIN, "Rate asked", FIGURE_PLURAL(asked, "Hz", "Hz"), "%s", "");

    if (totals->lost)
        print_figure(ink, INK_DOUBT, "Lost", TEXT_COUNT(totals->lost),
                     "taken and dropped; a lower rate (-F) loses fewer");
    else if (asked)
        print_figure(ink, INK_PLAIN, "Lost", "0", "%s", "");
    if (totals->throttled)
        print_figure(ink, INK_DOUBT, "Throttled", TEXT_COUNT(totals->throttled),
                     "times the kernel suspended sampling; lower the rate (-F)");
}

static void print_stacks(const struct ink *ink, const struct profile *profile,
                         const struct profile_summary *summary)
{
    uint64_t samples = summary->samples;
    print_figure(ink, INK_TITLE, "Whole stacks", FIGURE_SHARE(summary->complete, samples),
                 "%s reach their thread's root", TEXT_COUNT(summary->complete));
    if (profile->totals.joined)
        print_figure(ink, INK_PLAIN, "  joined", FIGURE_SHARE(profile->totals.joined, samples),
                     "%s were deeper than the kernel's copy", TEXT_COUNT(profile->totals.joined));
    struct doubts doubts = list_doubts(summary);
    for (size_t i = 0; i < G_N_ELEMENTS(doubts.rows); i++) {
        const struct doubt *doubt = &doubts.rows[i];
        if (doubt->samples)
            print_figure(ink, doubt_style(doubt->samples, samples), doubt->label,
                         FIGURE_SHARE(doubt->samples, samples), "%s %s", TEXT_COUNT(doubt->samples),
                         doubt->meaning);
        else
            print_figure(ink, INK_PLAIN, doubt->label, "none", "%s", "");
    }
}

void info_print(const struct ink *ink, const struct profile *profile)
{
    struct profile_summary summary = profile_summarize(profile);
    g_autofree char *date = format_date(profile->info.start_date, true);
    print_fact(ink, "Command", profile->info.command);
    print_fact(ink, "Folder", profile->info.directory);
    print_fact(ink, "Started", date);
    print_fact(ink, "Engine", profile->info.engine);
    print_fact(ink, "Processor", profile->info.architecture);
    fputc('\n', ink->stream);

    print_times(ink, &profile->totals);
    print_sampling(ink, profile, &summary);
    if (summary.generated_functions)
        print_figure(ink, INK_PLAIN, "JIT functions", TEXT_COUNT(summary.generated_functions),
                     "compiled versions, sampled or not");
    if (summary.samples) {
        fputc('\n', ink->stream);
        print_stacks(ink, profile, &summary);
    }
    if (profile->info.is_wall || profile->events->len || *profile->info.focus)
        fputc('\n', ink->stream);
    info_modes_print(ink, profile, &summary);
}

static void print_brief_losses(const struct ink *ink, const struct profile *profile,
                               const struct profile_summary *summary)
{
    const struct profile_totals *totals = &profile->totals;
    if (totals->kernel_time)
        ink_print(ink, totals->kernel_time > totals->cpu_time / 5 ? INK_DOUBT : INK_PLAIN,
                  "Not sampled, and in no share: %s in the kernel, %s of the CPU time\n",
                  FIGURE_SECONDS(clock_seconds(totals->kernel_time)),
                  FIGURE_SHARE(totals->kernel_time, totals->cpu_time));
    if (totals->lost)
        ink_print(ink, INK_DOUBT, "Lost: %s\n", FIGURE_PLURAL(totals->lost, "sample", "samples"));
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
    uint32_t hz = profile->info.requested_hz;
    if (*profile->info.command)
        ink_print(ink, INK_TITLE, "%s\n", profile->info.command);
    ink_print(ink, INK_PLAIN, "%s", FIGURE_PLURAL(summary.samples, "sample", "samples"));
    if (hz)
        ink_print(ink, INK_PLAIN, " at %s Hz (%s)", TEXT_COUNT(hz),
                  FIGURE_SECONDS((double)summary.samples / hz));
    if (summary.samples)
        ink_print(ink, INK_PLAIN, "; stacks: %s whole",
                  FIGURE_SHARE(summary.complete, summary.samples));
    struct doubts doubts = list_doubts(&summary);
    for (size_t i = 0; i < G_N_ELEMENTS(doubts.rows); i++) {
        const struct doubt *doubt = &doubts.rows[i];
        if (doubt->samples)
            ink_print(ink, doubt_style(doubt->samples, summary.samples), ", %s %s",
                      FIGURE_SHARE(doubt->samples, summary.samples), doubt->word);
    }
    fputc('\n', ink->stream);
    info_modes_print(ink, profile, &summary);
    print_brief_losses(ink, profile, &summary);
}

json_t *info_json(const struct profile *profile)
{
    const struct profile_info *info = &profile->info;
    const struct profile_totals *totals = &profile->totals;
    struct profile_summary summary = profile_summarize(profile);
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
        {"kernel_stacks", json_boolean(info->has_kernel_stacks)},
        {"requested_hz", json_number_or_null(info->requested_hz)},
        {"achieved_hz", summary.achieved_hz > 0 ? json_real(summary.achieved_hz) : json_null()},
        {"samples", json_integer(summary.samples)},
        {"lost", json_integer(totals->lost)},
        {"throttled", json_integer(totals->throttled)},
        {"complete_stacks", json_integer(summary.complete)},
        {"joined_stacks", json_integer(totals->joined)},
        {"truncated_stacks", json_integer(summary.samples - summary.complete)},
        {"guessed_stacks", json_integer(summary.guessed)},
        {"unknown_stacks", json_integer(summary.unknown)},
        {"ambiguous_stacks", json_integer(summary.ambiguous)},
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
