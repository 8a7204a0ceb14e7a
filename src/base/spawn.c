#include "base/spawn.h"

#include <signal.h>
#include <unistd.h>

void spawn_close_from(posix_spawn_file_actions_t *files, int first)
{
#if __GLIBC_PREREQ(2, 34)
    posix_spawn_file_actions_addclosefrom_np(files, first);
#else
    g_autoptr(GDir) open = g_dir_open("/proc/self/fd", 0, NULL);
    for (const char *name; open && (name = g_dir_read_name(open));)
        if (atoi(name) >= first)
            posix_spawn_file_actions_addclose(files, atoi(name));
#endif
}

int spawn_in_own_session(pid_t *pid, const char *path, posix_spawn_file_actions_t *files,
                         char *const *words, char *const *environment)
{
    spawn_close_from(files, STDERR_FILENO + 1);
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
