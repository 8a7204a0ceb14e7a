/* A function's instructions, each with how often it ran. */
#pragma once

#include "coverage/coverage.h"
#include "view/listing/print.h"

struct coverage_listing {
    const struct coverage *coverage;
    struct listing_index *index; /* of its profile */
    const struct coverage_module *module;
    const struct coverage_function *function;
    const double *times; /* NULL, or as view/coverage/times.h gives them */
};

/* What tells the piece from the others of its function, such as ".cold"; or "". */
const char *coverage_listing_suffix(const struct coverage_listing *subject);

void coverage_listing_print(const struct coverage_listing *subject, struct listing_printer printer);

/*
 * Shows the functions that match or have a match inlined; without a pattern, those that ran.
 * `recording` is NULL, or has samples of time from the same work.
 */
bool coverage_annotate(const struct coverage *coverage, const struct profile *recording,
                       const char *pattern, bool as_json, const struct listing_printer *printer,
                       GError **error);
