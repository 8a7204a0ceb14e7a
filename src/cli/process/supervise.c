#include "cli/process/supervise.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/process/worker.h"
#include "code/debug/debuginfod.h"

/* Between two checks of what sends no signal: the end of a process that we attached to, or a
 * failure. */
#define TICK (200 * MILLISECOND)
#define BRIEF_TICK (50 * MILLISECOND)
#define PROGRESS_INTERVAL (250 * MILLISECOND)
#define PAUSING_TIME SECOND

void supervision_begin(struct supervision *supervision)
{
    /* A failed write should be an error, not our death. */
    const int signals[] = {SIGINT,  SIGTERM, SIGQUIT, SIGTSTP,         SIGUSR1,
                           SIGUSR2, SIGCHLD, SIGPIPE, WORKER_ORPHANED, 0};
    worker_block_signals(signals, &supervision->handled, &supervision->original_mask);
}

static bool asks_to_end(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT ||
           number == WORKER_ORPHANED;
}

/* A thread that we hold by ptrace would stay stopped for as long as we do. */
static void suspend(struct supervision *supervision, struct recorder *recorder)
{
    bool may_hold_threads = recorder_may_hold_threads(recorder) && !supervision->is_paused;
    if (may_hold_threads) {
        recorder_set_paused(recorder, true);
        recorder_catch_up(recorder, clock_now() + PAUSING_TIME);
    }
    signal_relay_suspend(&supervision->relay);
    if (may_hold_threads)
        recorder_set_paused(recorder, false);
}

/* Returns the signal, or 0 at the deadline. One that is not ours goes to a launched program. */
static int await_signal(struct supervision *supervision, struct recorder *recorder,
                        uint64_t deadline)
{
    siginfo_t info;
    if (recorder_needs_sigchld(recorder) || supervision->tend || supervision->timer)
        deadline = MIN(deadline, clock_now() + BRIEF_TICK);
    struct timespec wait = clock_to_timespec(deadline - MIN(deadline, clock_now()));
    sigset_t awaited = supervision->handled;
    if (recorder_needs_sigchld(recorder))
        sigdelset(&awaited, SIGCHLD);
    int number = sigtimedwait(&awaited, &info, &wait);
    if (number == WORKER_ORPHANED) {
        signal_relay_clear(&supervision->relay);
        supervision->is_launched = false; /* it is no longer ours to signal or wait for */
    }
    if (asks_to_end(number))
        debuginfod_hurry();
    if (asks_to_end(number) || number == SIGTSTP)
        signal_relay_pass_on(&supervision->relay, &info);
    int status;
    bool has_program = supervision->is_launched && !recorder_program_has_ended(recorder, &status);
    if (has_program ? signal_relay_is_suspended(&supervision->relay) : number == SIGTSTP)
        suspend(supervision, recorder);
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
    if (supervision->is_launched)
        signal_relay_init(&supervision->relay, recorder_pid(recorder));
    for (int status; now < end && !recorder_program_has_ended(recorder, &status) &&
                     !recorder_has_failed(recorder) && !supervision->has_quit;) {
        int number = await_signal(supervision, recorder, MIN(now + TICK, MIN(resume, end)));
        now = clock_now();
        if (number == SIGUSR1 || number == SIGUSR2 || now >= resume) {
            set_paused(supervision, recorder, number == SIGUSR1);
            resume = UINT64_MAX;
        }
        if ((asks_to_end(number) && !supervision->is_launched) ||
            (supervision->timer && timer_command_has_ended(supervision->timer)))
            end = now;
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

void supervision_linger(struct supervision *supervision, struct recorder *recorder)
{
    uint64_t notice = clock_now() + SECOND;
    while (supervision->tend && supervision->tend(supervision->context)) {
        if (asks_to_end(await_signal(supervision, recorder, clock_now() + TICK)))
            return;
        if (supervision->shows_progress && clock_now() >= notice) {
            cli_say("waiting for --on-file; Ctrl-C gives up");
            notice = UINT64_MAX;
        }
    }
}

int supervision_end(struct supervision *supervision, struct recorder *recorder)
{
    int status = 0;
    while (supervision->is_launched && !recorder_program_has_ended(recorder, &status))
        await_signal(supervision, recorder, clock_now() + TICK);
    signal_relay_clear(&supervision->relay);
    return status;
}
