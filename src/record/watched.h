/* The program that is recorded: a command that we launch, or a process that already runs. */
#pragma once

#include "runtime/host.h"
#include "target/launch.h"

struct watched {
    struct target target;
    char **command;       /* NULL if it was found */
    struct launch launch; /* of the command; see launch_release() and launch_clear() */
};

bool watched_find(struct watched *watched, pid_t pid, GError **error);

/* Lets the runtimes adjust the command, and forks a child that waits to run it. */
bool watched_prepare(struct watched *watched, char **command, const sigset_t *signal_mask,
                     struct runtime_host *host, GError **error);

/* Its words joined by spaces, or NULL if they cannot be read. */
char *watched_command_line(const struct watched *watched);

/* Its file's name, which unlike a process's title holds no arguments. May be NULL. */
char *watched_program_name(const struct watched *watched);

/* `status` is as a shell gives it, or 0 if it was found. */
bool watched_has_ended(const struct watched *watched, int *status);
