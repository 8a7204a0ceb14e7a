#include "record/recorded_program.h"

#include "base/clock.h"

bool recorded_program_find(struct recorded_program *recorded, pid_t pid, GError **error)
{
    return target_find(&recorded->target, pid, error);
}

bool recorded_program_prepare(struct recorded_program *recorded, char **command,
                              const sigset_t *signal_mask, struct runtime_host *host,
                              GError **error)
{
    AUTO_CLEAR(runtime_launch) launch = {.program = launch_find_program(command[0], error)};
    if (!launch.program)
        return false;
    launch.arguments = g_strdupv(command);
    launch.environment = g_get_environ();
    runtime_host_prepare_launch(host, &launch);
    uint64_t now = clock_now();
    if (!launch_prepare(&recorded->launch, launch.program, launch.arguments, launch.environment,
                        signal_mask, error))
        return false;
    pid_t pid = recorded->launch.pid;
    recorded->target = (struct target){pid, pid, geteuid(), .start_time = now};
    recorded->command = command;
    return true;
}

char *recorded_program_command_line(const struct recorded_program *recorded)
{
    g_auto(GStrv) words =
        recorded->command ? g_strdupv(recorded->command) : target_arguments(&recorded->target);
    return words ? g_strjoinv(" ", words) : NULL;
}

char *recorded_program_name(const struct recorded_program *recorded)
{
    g_autofree char *path =
        recorded->command ? g_strdup(recorded->command[0]) : target_link(&recorded->target, "exe");
    if (path && g_str_has_suffix(path, " (deleted)"))
        *strrchr(path, ' ') = '\0';
    return path ? g_path_get_basename(path) : NULL;
}

bool recorded_program_has_ended(const struct recorded_program *recorded, int *status)
{
    *status = 0;
    return recorded->command ? launch_has_ended(&recorded->launch, status)
                             : target_has_ended(recorded->target.pid);
}
