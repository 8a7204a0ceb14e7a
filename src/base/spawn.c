#include "base/spawn.h"

#include <signal.h>
#include <unistd.h>

int spawn_in_own_session(pid_t *pid, const char *path, posix_spawn_file_actions_t *files,
                         char *const *words, char *const *environment)
{
    posix_spawn_file_actions_addclosefrom_np(files, STDERR_FILENO + 1);
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
    int failure = posix_spawn(pid, path, files, &attributes, words, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(files);
    return failure;
}
