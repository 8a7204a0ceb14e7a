/* Whether we may stop a process and read its memory, and if not, the cure. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Neither touches the process. The error is ERROR_PERMISSION. */
bool ptrace_check_reading(pid_t pid, GError **error);
bool ptrace_check_permission(pid_t pid, GError **error);
