#include "record/watched.h"

#include "base/clock.h"

bool watched_find(struct watched *watched, pid_t pid, GError **error)
{
    return target_find(&watched->target, pid, error);
}

bool watched_prepare(struct watched *watched, char **command, const sigset_t *signal_mask,
                     struct runtime_host *host, GError **error)
{
    AUTO_CLEAR(runtime_launch) launch = {.program = launch_find_program(command[0], error)};
    if (!launch.program)
        return false;
    launch.arguments = g_strdupv(command);
    launch.environment = g_get_environ();
    runtime_host_prepare_launch(host, &launch);
    uint64_t now = clock_now();
    if (!launch_prepare(&watched->launch, launch.program, launch.arguments, launch.environment,
                        signal_mask, error))
        return false;
    pid_t pid = watched->launch.pid;
    watched->target = (struct target){pid, pid, geteuid(), .start_time = now};
    watched->command = command;
    return true;
}

char *watched_command_line(const struct watched *watched)
{
    g_auto(GStrv) words =
        watched->command ? g_strdupv(watched->command) : target_arguments(&watched->target);
    return words ? g_strjoinv(" ", words) : NULL;
}

char *watched_program_name(const struct watched *watched)
{
    g_autofree char *path =
        watched->command ? g_strdup(watched->command[0]) : target_link(&watched->target, "exe");
    if (path && g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    return path ? g_path_get_basename(path) : NULL;
}

bool watched_has_ended(const struct watched *watched, int *status)
{
    *status = 0;
    return watched->command ? launch_has_ended(&watched->launch, status)
                            : target_has_ended(watched->target.pid);
}
