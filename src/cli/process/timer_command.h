/* The `sleep 10` of `record -p PID -- sleep 10`: a command that says how long, and is not recorded.
 */
#pragma once

#include "target/launch.h"

/* Zeroed, there is none, and all of these do nothing. */
struct timer_command {
    struct launch launch;
};

/* Call it before starting threads. */
bool timer_command_prepare(struct timer_command *timer, char **command, const sigset_t *mask,
                           GError **error);
bool timer_command_start(struct timer_command *timer, GError **error);
bool timer_command_has_ended(const struct timer_command *timer);

/* Returns its status if it has ended by itself. Otherwise it is told to end. */
int timer_command_finish(struct timer_command *timer);
void timer_command_clear(struct timer_command *timer);
