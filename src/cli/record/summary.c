#include "cli/record/summary.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/cli.h"
#include "view/amount.h"
#include "view/figure.h"
#include "view/summary/shortfalls.h"

static void say_amount(const struct recorder_status *status, const struct quality_counts *stacks,
                       const struct recorder_options *options)
{
    const struct profile_totals *totals = &status->totals;
    const struct counter_set *set = options->counters;
    g_autoptr(GString) line = g_string_new(NULL);
    if (stacks->samples)
        g_string_printf(line, "%s of stacks are whole and named; ",
                        FIGURE_SHARE(stacks->whole_named, stacks->samples));
    g_string_append_printf(line, "%s in %.1f s",
                           FIGURE_PLURAL(status->samples, "sample", "samples"),
                           clock_seconds(totals->duration));
    double sampled_seconds = clock_seconds(totals->cpu_time - totals->kernel_time);
    if (set && !counter_is_clock(&set->counters[0]))
        g_string_append_printf(line, ", on %s with a period of %s", set->counters[0].name,
                               TEXT_COUNT(set->period));
    else if (totals->taken && sampled_seconds > 0)
        g_string_append_printf(line, ", at %s Hz of %s asked",
                               TEXT_COUNT(llround(totals->taken / sampled_seconds)),
                               TEXT_COUNT(options->hz));
    g_string_append_printf(line, "; %s lost", TEXT_COUNT(totals->lost));
    if (options->focus)
        g_string_append_printf(line, "; the focus kept %s",
                               TEXT_COUNT(status->samples - totals->unfocused));
    cli_say("%s", line->str);
}

static void say_streams(const struct stream_set *streams)
{
    struct sink_header header = {0};
    stream_set_describe(streams, &header);
    const enum stream_kind kinds[] = {STREAM_KIND_ALLOC, STREAM_KIND_LOCK};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        const struct stream_sums *sums = &streams->sums[kinds[i]];
        if (!streams->ids[kinds[i]])
            continue;
        const struct profile_stream *stream = &header.streams[streams->ids[kinds[i]] - 1];
        if (sums->samples)
            cli_say("%s %s, from %s, of which %s have whole stacks; see --event %s",
                    AMOUNT_OF_STREAM(stream, sums->amount), amount_verb(stream),
                    FIGURE_PLURAL(sums->samples, "sample", "samples"),
                    FIGURE_SHARE(sums->whole, sums->amount), stream->name);
        else
            cli_say(kinds[i] == STREAM_KIND_LOCK ? "no thread was seen to wait for a lock"
                                                 : "no allocation was sampled");
    }
}

static void say_shortfalls(const struct recorder_status *status,
                           const struct quality_counts *stacks,
                           const struct recorder_options *options)
{
    const struct profile_totals *totals = &status->totals;
    struct profile_info info = {
        .engine = status->engine, .requested_hz = options->hz, .is_wall = options->is_wall};
    struct shortfalls shortfalls = shortfalls_find(stacks, totals, &info);
    for (size_t i = 0; i < SHORTFALL_KIND_COUNT; i++) {
        const struct shortfall *shortfall = &shortfalls.of[i];
        g_autofree char *line = shortfall_describe(shortfall);
        if (shortfall->is_notable)
            cli_say("%s%s", shortfall->is_grave ? "warning: " : "", line);
    }
    if (totals->throttled)
        cli_say("the kernel throttled sampling %s times; lower the rate (-F)",
                TEXT_COUNT(totals->throttled));
}

static void say_next_step(const struct record_output *output, uint64_t file_count)
{
    const char *path = output->path;
    if (file_count > 1) {
        cli_say("wrote %s files; the last is %s", TEXT_COUNT(file_count), path);
        return;
    }
    if (g_str_equal(path, "-"))
        return;
    bool is_plain = !path[strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._+-")];
    g_autofree char *quoted = is_plain ? g_strdup(path) : g_shell_quote(path);
    if (!output->format)
        cli_say("wrote %s; next: jitscope report %s", path, quoted);
    else if (g_str_equal(output->format->name, "html"))
        cli_say("wrote %s; next: xdg-open %s", path, quoted);
    else
        cli_say("wrote %s, as %s", path, output->format->name);
}

void record_summary_print(struct recorder *recorder, const struct write_stage_outcome *written,
                          const struct recorder_options *options,
                          const struct record_output *output, uint64_t file_count)
{
    struct recorder_status status = recorder_status(recorder);
    status.totals.unfocused = written->unfocused;
    if (status.samples)
        say_amount(&status, &written->stacks, options);
    else if (!options->is_muted)
        cli_say("0 samples in %.1f s: the program used %.1f ms of CPU time while sampling was on",
                clock_seconds(status.totals.duration),
                clock_seconds(status.totals.cpu_time) * 1000);
    say_streams(&status.streams);
    /* Less than a period of CPU time needs no explanation. */
    if (status.samples || status.totals.cpu_time > SECOND / options->hz)
        say_shortfalls(&status, &written->stacks, options);
    cli_warn(recorder_warnings(recorder));
    cli_warn(written->complaints);
    say_next_step(output, file_count);
}
