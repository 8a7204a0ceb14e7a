/*
 * Moves work that must not be cut short into a second process, which outlives even a SIGKILL of the
 * command. Entering returns only in that worker; the parent ends as the worker does.
 */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

/* Tells the child that the command was killed, which is nothing to pass on to a program. */
#define WORKER_ORPHANED SIGPWR

/*
 * Blocks these signals, and SIGHUP unless nohup has had it ignored, so that they can be waited for.
 * `blocked` becomes that set. The list ends with 0.
 */
void worker_block_signals(const int *signals, sigset_t *blocked, sigset_t *original_mask);

/*
 * The child is in a session of its own, out of reach of Ctrl-Z and of a kill of the whole job.
 * Whatever would end the parent reaches it as a SIGTERM, which it may block for a while.
 */
bool worker_enter(GError **error);

/*
 * For a child that launches a program, and so must stay in the job. It gets the signals that the
 * parent gets, and WORKER_ORPHANED. Those should be blocked already.
 */
bool worker_enter_in_job(GError **error);

/* What the parent does, first of all, if a signal ends the worker. */
struct worker_rescue {
    void (*run)(void *context);
    void *context;
};

/* Either of those, for a child whose death would leave probes that end the program. */
bool worker_enter_with_probes(bool is_in_job, struct worker_rescue rescue, GError **error);
