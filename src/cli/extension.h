/* A file's name promises a format, to its user and to the program that opens it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * Refuses an output, which may be NULL, whose name is that of a well-known format. `own` is NULL,
 * or one such extension that fits. `instead` says what is written, and ends the message.
 */
bool extension_check(const char *path, const char *own, const char *instead, GError **error);
