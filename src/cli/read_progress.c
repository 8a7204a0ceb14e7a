#include "cli/read_progress.h"

#include "base/clock.h"
#include "base/progress.h"
#include "cli/pager.h"

#define QUIET_TIME (500 * MILLISECOND)
#define INTERVAL (100 * MILLISECOND)

static uint64_t next_line;
static bool is_shown;

static void show(uint64_t done, uint64_t total)
{
    if (done == total) {
        fputs(is_shown ? "\033[K" : "", stderr);
        is_shown = false;
    } else if (clock_read(CLOCK_MONOTONIC_COARSE) >= next_line) {
        fprintf(stderr, "\033[Kjitscope: reading, %.0f%%\r", 100.0 * done / total);
        next_line = clock_now() + INTERVAL;
        is_shown = true;
    }
}

void read_progress_begin(void)
{
    next_line = next_line ?: clock_now() + QUIET_TIME;
    if (pager_is_capable_terminal(stderr))
        progress_listen(show);
}
