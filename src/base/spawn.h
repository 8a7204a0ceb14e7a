/* Starting a helper process that Ctrl-C does not reach. */
#pragma once

#include <spawn.h>

/*
 * Like posix_spawn(), in a session of its own and with no signal blocked. It gets only the standard
 * streams, as `files` sets them, and `files` is destroyed. Returns 0 or an errno.
 */
int spawn_in_own_session(pid_t *pid, const char *path, posix_spawn_file_actions_t *files,
                         char *const *words, char *const *environment);

/* Has the child close this descriptor and all above it. */
void spawn_close_from(posix_spawn_file_actions_t *files, int first);
