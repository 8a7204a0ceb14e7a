/*
 * Stands between a shell and a child of ours, so that neither notices us. The child gets each
 * signal once, we are suspended while it is, and we end as it ended.
 */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * A signal does not say whether it was sent to us or to our process group, where the child has it
 * already. The witness is an idle process in that group, which only the second kind reaches.
 */
struct signal_relay {
    pid_t child; /* 0: none */
    pid_t witness;
    int witness_input;
    uint64_t seen; /* by earlier witnesses, and not yet by us */
    bool wants_to_suspend;
};

void signal_relay_init(struct signal_relay *relay, pid_t child);
void signal_relay_clear(struct signal_relay *relay);

/* Gives the child a signal that we have waited for, unless it has had it too. */
void signal_relay_pass_on(struct signal_relay *relay, const siginfo_t *signal);

/* Whether job control has stopped the child, so that the shell should see us stop. */
bool signal_relay_is_suspended(const struct signal_relay *relay);

/* Stops us as Ctrl-Z would. Returns when we are continued, as the child then is. */
void signal_relay_suspend(struct signal_relay *relay);

/*
 * Relays the blocked signals of `handled`, which must hold SIGCHLD, until the child ends. Returns
 * true with what waitpid() gave, or false if the signal `last` (which may be 0) came first.
 */
bool signal_relay_await(struct signal_relay *relay, const sigset_t *handled, int last, int *status);

/* If the status (target/launch.h) is that of a killed program, we die of its signal. */
void signal_relay_end_like(int status);
