#include "cli/record_summary.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/cli.h"
#include "view/figure.h"

static void say_amount(const struct recorder_status *status, const struct recorder_options *options)
{
    const struct profile_totals *totals = &status->totals;
    const struct counter_set *set = options->counters;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s sample%s in %.1f s", TEXT_COUNT(status->samples),
                    status->samples == 1 ? "" : "s", clock_seconds(totals->duration));
    double sampled_seconds = clock_seconds(totals->cpu_time - totals->kernel_time);
    if (set && !counter_is_clock(&set->counters[0]))
        g_string_append_printf(line, ", on %s with a period of %s", set->counters[0].name,
                               TEXT_COUNT(set->period));
    else if (totals->taken && sampled_seconds > 0)
        g_string_append_printf(line, ", at %s Hz of %s asked",
                               TEXT_COUNT(llround(totals->taken / sampled_seconds)),
                               TEXT_COUNT(options->hz));
    if (options->focus)
        g_string_append_printf(line, "; the focus kept %s",
                               TEXT_COUNT(status->samples - totals->unfocused));
    cli_say("%s", line->str);
}

static void say_quality(const struct recorder_status *status)
{
    const struct profile_totals *totals = &status->totals;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%s of stacks are whole; %s sample%s lost",
                    FIGURE_SHARE(status->complete, status->samples), TEXT_COUNT(totals->lost),
                    totals->lost == 1 ? "" : "s");
    if (totals->throttled)
        g_string_append_printf(line, "; the kernel throttled sampling %s times",
                               TEXT_COUNT(totals->throttled));
    if (totals->kernel_time * 200 > totals->cpu_time)
        g_string_append_printf(line,
                               "; %s of CPU time was in the kernel, which only root can sample",
                               FIGURE_SHARE(totals->kernel_time, totals->cpu_time));
    cli_say("%s", line->str);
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

void record_summary_print(struct recorder *recorder, const struct recorder_options *options,
                          const struct record_output *output, uint64_t file_count)
{
    cli_warn(recorder_warnings(recorder));
    struct recorder_status status = recorder_status(recorder);
    if (status.samples) {
        say_amount(&status, options);
        say_quality(&status);
    } else {
        cli_say("0 samples in %.1f s: the program used %.1f ms of CPU time while sampling was on",
                clock_seconds(status.totals.duration),
                clock_seconds(status.totals.cpu_time) * 1000);
    }
    say_next_step(output, file_count);
}
