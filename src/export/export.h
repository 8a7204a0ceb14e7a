/* Profiles in the formats of browsers and other tools. */
#pragma once

#include "base/output_file.h"
#include "profile/profile.h"

struct export_options {
    bool thread_frames; /* for formats without threads: make each thread a root frame */
    bool tier_marks;    /* for formats without categories: add a suffix to names */
    bool without_source;
    const char *const *source_paths; /* NULL, or folders to look for source files in */

    /* An earlier profile to compare with, or NULL; what one of its samples weighs in the later
     * one's; and the fraction below which a change is noise. */
    const struct profile *baseline;
    double baseline_scale, tolerance;
};

/* export/format_NAME.c defines `const struct export_format format_NAME`. */
struct export_format {
    const char *name;
    const char *extensions[4]; /* with their dot */
    bool shows_baseline;
    /* It need not check its writes to `stream`. */
    bool (*write)(const struct profile *profile, const struct export_options *options, FILE *stream,
                  GError **error);
};

/* These return NULL when there is none. */
const struct export_format *export_format_named(const char *name);
const struct export_format *export_format_for_path(const char *path);

/* For messages: "folded, html". */
char *export_format_names(void);

/* Writes and commits the file. */
bool export_write(const struct export_format *format, const struct profile *profile,
                  const struct export_options *options, struct output_file *file, GError **error);
