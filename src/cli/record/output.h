/* Where `record` puts its result: a recording as it goes, or an export at the end. */
#pragma once

#include "export/export.h"

struct record_output {
    struct export_options options; /* set them before opening */
    char *path;
    const struct export_format *format; /* NULL for a recording */
    struct output_file *recording;      /* with a format, it lasts until the export is whole */
    struct output_file *export;         /* set early only if it cannot be opened twice */
};

/* Fails now if the result could not be written later. It leaves an existing file as it is. */
bool record_output_open(struct record_output *output, const char *path, const char *format_name,
                        GError **error);

/* Writes the export, if there is one. Only then is its recording removed. */
bool record_output_close(struct record_output *output, GError **error);

/* Adds to an error where the recording is, if one is left in place of an export. */
void record_output_say_kept(const struct record_output *output, GError **error);

/* It may then be opened again. */
void record_output_clear(struct record_output *output);
