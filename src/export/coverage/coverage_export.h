/* Coverage in the formats of browsers and other tools. */
#pragma once

#include "coverage/coverage.h"
#include "export/export.h"

struct coverage_format {
    const char *name;
    const char *extensions[3]; /* with their dot */
    /* It need not check its writes to `stream`. */
    bool (*write)(const struct coverage *coverage, const struct export_options *options,
                  FILE *stream, GError **error);
    enum packing packing;
};

#define COVERAGE_FORMAT_NAMES "html, lcov, drcov, coverage"

extern const struct coverage_format coverage_html, coverage_lcov, coverage_drcov;

/* By its name or, if that is NULL, by the path's extension. NULL if there is none. */
const struct coverage_format *coverage_format_find(const char *name, const char *path);

/* Writes and commits the file. */
bool coverage_export(const struct coverage_format *format, const struct coverage *coverage,
                     const struct export_options *options, struct output_file *file,
                     GError **error);
