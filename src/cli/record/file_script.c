#include "cli/record/file_script.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/spawn.h"

static char **set_date(char **environment, const char *name, uint64_t date)
{
    g_autofree char *seconds = g_strdup_printf("%" G_GUINT64_FORMAT, date / SECOND);
    return g_environ_setenv(environment, name, seconds, true);
}

int file_script_start(const char *script, const struct finished_file *file, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, file->path, O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);

    g_auto(GStrv) environment = g_get_environ();
    environment = set_date(environment, "JITSCOPE_FROM", file->from);
    environment = set_date(environment, "JITSCOPE_UNTIL", file->until);
    char *words[] = {"sh", "-c", (char *)script, "sh", file->path, NULL};
    return spawn_in_own_session(pid, "/bin/sh", &files, words, environment);
}
