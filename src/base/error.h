/* Errors. A message names the cause and, where there is one, the cure, in a single line. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define JITSCOPE_ERROR (g_quark_from_static_string("jitscope"))

enum error_code {
    ERROR_FAILED,
    ERROR_USAGE,      /* the user asked for something impossible; exit status 2 */
    ERROR_PERMISSION, /* the system refused us */
};

/* These return false, so that a caller can `return error_set(...)`. */
bool error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool error_set_code(GError **error, enum error_code code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Appends ": " and the text of errno. */
bool error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts what the caller was doing before an error that is already set. */
bool error_prefix(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For what another library has allocated: if that is NULL, fails as g_malloc() does. */
void *error_need_memory(void *allocated);
