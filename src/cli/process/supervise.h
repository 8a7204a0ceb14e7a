/* The main thread's part while a recorder runs: signals, time limits and a progress line. */
#pragma once

#include "cli/process/signal_relay.h"
#include "cli/process/timer_command.h"
#include "record/recorder.h"

struct supervision {
    uint64_t delay;    /* resume after this; 0: do not */
    uint64_t duration; /* after the delay; 0: no limit */
    bool shows_progress;
    bool (*tend)(void *context); /* NULL, or work to move on often; true while some remains */
    void *context;
    struct timer_command *timer; /* NULL, or what ends the recording by its own end */

    sigset_t handled, original_mask;
    bool is_launched, is_paused;
    bool has_quit; /* `tend` may set it, to end the recording */
    struct signal_relay relay;
};

/* Blocks the signals that we wait for. Call it before any thread starts. */
void supervision_begin(struct supervision *supervision);

/* Returns when the recording should be finished. Signals never end that of a launched program. */
void supervision_run(struct supervision *supervision, struct recorder *recorder);

/* After finishing: goes on with `tend` until it is done, or until a further signal says to go. */
void supervision_linger(struct supervision *supervision, struct recorder *recorder);

/* After finishing: waits for a launched program, and returns its status (target/launch.h). */
int supervision_end(struct supervision *supervision, struct recorder *recorder);
