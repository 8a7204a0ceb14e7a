/* What -p takes: the id of a process, or its name. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* It must mean one process. */
bool cli_parse_pid(const char *text, pid_t *pid, GError **error);

/* Appends all that some lists mean to an array of pid_t. `lists` may be NULL. */
bool cli_parse_pids(char *const *lists, GArray *pids, GError **error);
