#include "cli/process/timer_command.h"

#include <unistd.h>

bool timer_command_prepare(struct timer_command *timer, char **command, const sigset_t *mask,
                           GError **error)
{
    g_autofree char *program = launch_find_program(command[0], error);
    return program && launch_prepare(&timer->launch, program, command, environ, mask, error);
}

bool timer_command_start(struct timer_command *timer, GError **error)
{
    return !timer->launch.pid || launch_release(&timer->launch, error);
}

bool timer_command_has_ended(const struct timer_command *timer)
{
    int status;
    return timer->launch.pid && launch_has_ended(&timer->launch, &status);
}

int timer_command_finish(struct timer_command *timer)
{
    int status = 0;
    if (timer->launch.pid && !launch_has_ended(&timer->launch, &status))
        kill(timer->launch.pid, SIGTERM);
    return status;
}

void timer_command_clear(struct timer_command *timer)
{
    launch_clear(&timer->launch);
}
