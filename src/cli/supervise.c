#include "cli/supervise.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/shield.h"

#define TICK (50 * MILLISECOND)
#define PROGRESS_INTERVAL (250 * MILLISECOND)
/* How long a program that was told to stop is still recorded, so that its end is not lost. */
#define GRACE_TIME (2 * SECOND)

void supervision_begin(struct supervision *supervision)
{
    /* Ctrl-\ is meant for the program, and a failed write should be an error, not our death. */
    const int signals[] = {SIGINT,  SIGTERM, SIGUSR1,         SIGUSR2, SIGCHLD,
                           SIGQUIT, SIGPIPE, SHIELD_ORPHANED, 0};
    shield_block_signals(signals, &supervision->handled, &supervision->original_mask);
}

/* Returns the signal, or 0 at the deadline. One that ends us is passed on to a launched program. */
static int await_signal(struct supervision *supervision, const struct recorder *recorder,
                        uint64_t deadline)
{
    siginfo_t info;
    struct timespec wait = clock_to_timespec(deadline - MIN(deadline, clock_now()));
    sigset_t awaited = supervision->handled;
    if (recorder_needs_sigchld(recorder))
        sigdelset(&awaited, SIGCHLD);
    int number = sigtimedwait(&awaited, &info, &wait);
    if (number == SIGINT || number == SIGTERM || number == SIGHUP) {
        supervision->stop_signal = number;
        bool is_from_terminal = info.si_code == SI_KERNEL; /* which sent it to the program too */
        if (supervision->is_launched && !is_from_terminal)
            kill(recorder_pid(recorder), number);
    }
    if (number == SHIELD_ORPHANED) {
        supervision->stop_signal = number;
        supervision->is_launched = false; /* it is no longer ours to signal or wait for */
    }
    return MAX(number, 0);
}

static void show_progress(const struct supervision *supervision, struct recorder *recorder)
{
    struct recorder_status status = recorder_status(recorder);
    /* The cursor goes back to the margin, so that the program's next line overwrites ours. */
    fprintf(stderr, "\033[Kjitscope: %.0f s, %s samples%s\r", clock_seconds(status.totals.duration),
            TEXT_COUNT(status.samples), supervision->is_paused ? ", paused" : "");
}

static void set_paused(struct supervision *supervision, struct recorder *recorder, bool is_paused)
{
    supervision->is_paused = is_paused;
    recorder_set_paused(recorder, is_paused);
}

void supervision_run(struct supervision *supervision, struct recorder *recorder)
{
    uint64_t now = clock_now(), next_progress = now + 2 * PROGRESS_INTERVAL;
    uint64_t resume = supervision->delay ? now + supervision->delay : UINT64_MAX;
    uint64_t end =
        supervision->duration ? now + supervision->delay + supervision->duration : UINT64_MAX;
    bool has_shown = false;
    for (int status; now < end && !recorder_program_has_ended(recorder, &status) &&
                     !recorder_has_failed(recorder);) {
        bool was_stopped = supervision->stop_signal;
        int number = await_signal(supervision, recorder, MIN(now + TICK, MIN(resume, end)));
        now = clock_now();
        if (number == SIGUSR1 || number == SIGUSR2 || now >= resume) {
            set_paused(supervision, recorder, number == SIGUSR1);
            resume = UINT64_MAX;
        }
        if (number && number == supervision->stop_signal)
            end = MIN(end, supervision->is_launched && !was_stopped ? now + GRACE_TIME : now);
        if (supervision->tend)
            supervision->tend(supervision->context);
        if (supervision->shows_progress && now >= next_progress) {
            show_progress(supervision, recorder);
            next_progress = now + PROGRESS_INTERVAL;
            has_shown = true;
        }
    }
    if (has_shown)
        fputs("\033[K", stderr);
}

void supervision_linger(struct supervision *supervision, const struct recorder *recorder)
{
    uint64_t notice = clock_now() + SECOND;
    while (supervision->tend && supervision->tend(supervision->context)) {
        int number = await_signal(supervision, recorder, clock_now() + TICK);
        if (number && number == supervision->stop_signal)
            return;
        if (supervision->shows_progress && clock_now() >= notice) {
            cli_say("waiting for --on-file; Ctrl-C gives up");
            notice = UINT64_MAX;
        }
    }
}

int supervision_end(struct supervision *supervision, const struct recorder *recorder)
{
    int status = 0;
    if (!supervision->is_launched)
        return status;
    uint64_t give_up = supervision->stop_signal ? 0 : UINT64_MAX;
    while (!recorder_program_has_ended(recorder, &status)) {
        if (clock_now() >= give_up)
            return 128 + supervision->stop_signal;
        await_signal(supervision, recorder, clock_now() + TICK);
        if (supervision->stop_signal)
            give_up = MIN(give_up, clock_now() + GRACE_TIME);
    }
    return status;
}
