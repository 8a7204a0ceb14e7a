/* The program that is recorded: a command that we launch, or a process that already runs. */
#pragma once

#include "runtime/host.h"
#include "target/launch.h"

struct recorded_program {
    struct target target;
    char **command;       /* NULL if it was found */
    struct launch launch; /* of the command; see launch_release() and launch_clear() */
};

bool recorded_program_find(struct recorded_program *recorded, pid_t pid, GError **error);

/* Lets the runtimes adjust the command, and forks a child that waits to run it. */
bool recorded_program_prepare(struct recorded_program *recorded, char **command,
                              const sigset_t *signal_mask, struct runtime_host *host,
                              GError **error);

/* Its words joined by spaces, or NULL if they cannot be read. */
char *recorded_program_command_line(const struct recorded_program *recorded);

/* Its file's name, which unlike a process's title holds no arguments. May be NULL. */
char *recorded_program_name(const struct recorded_program *recorded);

/* `status` is as a shell gives it, or 0 if it was found. */
bool recorded_program_has_ended(const struct recorded_program *recorded, int *status);
