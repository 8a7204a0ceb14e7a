/* Runs a user's shell command on a finished file of `record --every`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct finished_file {
    char *path;
    uint64_t from, until; /* nanoseconds since 1970 */
    bool lacks_export;    /* `path` is the recording that stays in its place */
};

/*
 * The path is "$1", which the shell never parses, and the file is standard input. The script leads
 * a session of its own, so that the Ctrl-C which ends a recording spares an upload.
 * Returns 0 or an errno.
 */
int file_script_start(const char *script, const struct finished_file *file, pid_t *pid);
