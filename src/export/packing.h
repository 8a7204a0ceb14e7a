/* What exports of profiles and of coverage share: extensions, gzip, and sparing the terminal. */
#pragma once

#include "base/files/output_file.h"

/* In either case, and with or without a further ".gz". */
bool packing_has_extension(const char *path, const char *extension);

enum packing {
    PACKING_TEXT,
    PACKING_BINARY,
    PACKING_GZIP, /* the others are too, in a file whose name ends in .gz */
};

/* The stream to write the format to. It is refused if a terminal would get anything but text. */
FILE *packing_open(struct output_file *file, const char *format, enum packing packing,
                   GError **error);
void packing_close(struct output_file *file, FILE *stream);
