#include "cli/record/file_script.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/clock.h"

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
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

    g_auto(GStrv) environment = g_get_environ();
    environment = set_date(environment, "JITSCOPE_FROM", file->from);
    environment = set_date(environment, "JITSCOPE_UNTIL", file->until);
    char *words[] = {"sh", "-c", (char *)script, "sh", file->path, NULL};
    int failure = posix_spawn(pid, "/bin/sh", &files, &attributes, words, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return failure;
}
