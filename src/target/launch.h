/* Starting a program in two steps, so that we can be watching before its first instruction. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>

struct launch {
    pid_t pid;
    int channel; /* -1 once released */
    char *name;
};

/*
 * Forks a child that waits to run `program`. It gets our descriptors, limits and signal
 * dispositions as they are now, and `mask` as its signal mask. Call it before starting threads.
 */
bool launch_prepare(struct launch *launch, const char *program, char **arguments,
                    char **environment, const sigset_t *mask, GError **error);

/* Lets the child exec, and waits to hear that it did. */
bool launch_release(struct launch *launch, GError **error);

/* Whether it has ended, and if so its status as a shell gives it. It stays a zombie until clear. */
bool launch_has_ended(const struct launch *launch, int *status);

/* Tells a death by a signal from `exit 130`. It lies above the byte that exit() keeps. */
enum {
    LAUNCH_KILLED = 1 << 8
};

static inline int launch_killed_status(int signal)
{
    return LAUNCH_KILLED | (128 + signal);
}

/* From what waitpid() gives. */
static inline int launch_shell_status(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : launch_killed_status(WTERMSIG(status));
}

/* A child that was never released exits. One that runs is left running. */
void launch_clear(struct launch *launch);

/* Finds a command as a shell would. */
char *launch_find_program(const char *name, GError **error);
