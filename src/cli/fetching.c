#include "cli/fetching.h"

#include "base/clock.h"
#include "cli/cli.h"
#include "cli/pager.h"
#include "code/debug/debuginfod.h"

#define QUIET_TIME (500 * MILLISECOND)
#define TERMINAL_INTERVAL (100 * MILLISECOND)
#define LOG_INTERVAL (5 * SECOND)

/* How many lines are due after waiting so long. */
static uint64_t lines_due(uint64_t waited, uint64_t interval)
{
    return waited < QUIET_TIME ? 0 : 1 + (waited - QUIET_TIME) / interval;
}

static void show(const struct debuginfod_progress *progress)
{
    bool is_terminal = pager_is_capable_terminal(stderr);
    uint64_t interval = is_terminal ? TERMINAL_INTERVAL : LOG_INTERVAL;
    if (is_terminal && !progress->files && progress->waited >= QUIET_TIME)
        fputs("\033[K", stderr);
    if (!progress->files ||
        lines_due(progress->waited, interval) == lines_due(progress->waited_before, interval))
        return;
    g_autofree char *line = g_strdup_printf(
        "fetching %u debug file%s: %.1f MB so far, at most %.0f s more; Ctrl-C gives up",
        progress->files, progress->files == 1 ? "" : "s", progress->bytes / 1e6,
        clock_seconds(progress->budget - MIN(progress->budget, progress->waited)));
    if (is_terminal)
        fprintf(stderr, "\033[Kjitscope: %s\r", line);
    else
        cli_say("%s", line);
}

bool fetching_begin(GError **error)
{
    debuginfod_listen(show);
    const char *text = g_getenv(DEBUGINFOD_WAIT_VARIABLE);
    uint64_t budget;
    if (!text || !*text)
        return true;
    if (!cli_parse_duration(DEBUGINFOD_WAIT_VARIABLE, text, &budget, error))
        return false;
    debuginfod_set_budget(budget);
    return true;
}

void fetching_end(void)
{
    g_autofree char *complaint = debuginfod_finish();
    if (complaint)
        cli_say("warning: %s", complaint);
}
