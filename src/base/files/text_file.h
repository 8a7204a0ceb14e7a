/* Text files, however an editor, a shell or another system has saved them. */
#pragma once

#include <glib.h>

/*
 * The text with no byte-order mark and with "\n" at the ends of lines, which keep their numbers.
 * UTF-16 and UTF-32 become UTF-8. Other bytes stay as they are, valid or not.
 */
GBytes *text_file_decode(GBytes *content, GError **error);

/* Reads a file or "-", unpacks it if it is gzipped, and decodes it. Errors name the file. */
GBytes *text_file_read(const char *path, GError **error);
