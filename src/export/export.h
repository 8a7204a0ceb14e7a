/* Profiles in the formats of browsers and other tools. */
#pragma once

#include "export/packing.h"
#include "profile/profile.h"

struct export_options {
    bool thread_frames; /* for formats without threads: make each thread a root frame */
    bool tier_marks;    /* for formats without categories: add a suffix to names */
    bool without_source;
    bool with_arguments;             /* the whole command line, and not just the program's name */
    const char *const *source_paths; /* NULL, or folders to look for source files in */
    const char *const *labels;       /* NULL, or "KEY=VALUE" to put on every sample */
    uint32_t pid; /* for formats that hold the code of one process; 0 if there is only one */

    /* An earlier profile to compare with, or NULL; what one of its samples weighs in the later
     * one's; and the fraction below which a change is noise. */
    const struct profile *baseline;
    double baseline_scale, tolerance;
    const char *run_names[2]; /* with a baseline: for its files, and for the later one's; UTF-8 */
    struct json_t *verdicts;  /* with a baseline: what the comparison found */
};

/* export/format_NAME.c defines `const struct export_format format_NAME`. */
struct export_format {
    const char *name;
    const char *extensions[4]; /* with their dot */
    enum packing packing;
    bool shows_baseline;
    bool shows_code;
    bool takes_labels;
    /* It need not check its writes to `stream`. */
    bool (*write)(const struct profile *profile, const struct export_options *options, FILE *stream,
                  GError **error);

    /* For the formats that tell perf of a process's generated code; else zeros. */
    char *(*name_for_perf)(uint32_t pid);   /* that the file must have */
    void (*show_to_perf)(const char *path); /* once it is written under that name; may be NULL */
    bool needs_code_details;                /* lines too, from a live process */
};

/* These return NULL when there is none. */
const struct export_format *export_format_named(const char *name);
const struct export_format *export_format_for_path(const char *path);

/* For messages: "folded, html", and ".folded, .html". */
char *export_format_names(void);
char *export_format_extensions(void);

/* Checks the `labels` of the options, as export_write() also does. */
bool export_check_labels(const struct export_format *format, const char *const *labels,
                         GError **error);

/* Writes and commits the file. */
bool export_write(const struct export_format *format, const struct profile *profile,
                  const struct export_options *options, struct output_file *file, GError **error);
