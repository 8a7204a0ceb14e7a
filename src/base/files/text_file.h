/* Text files in UTF-8, with the line ends of any system. */
#pragma once

#include <glib.h>

/*
 * The text with no byte-order mark and with "\n" at the ends of lines, which keep their numbers.
 * Other bytes stay as they are, valid UTF-8 or not.
 */
GBytes *text_file_decode(GBytes *content, GError **error);

/* Reads a file or "-", unpacks it if it is gzipped, and decodes it. Errors name the file. */
GBytes *text_file_read(const char *path, GError **error);
