/* What `jitscope report` shows of coverage. */
#pragma once

#include <jansson.h>

#include "coverage/coverage.h"
#include "view/ink.h"

enum coverage_view {
    COVERAGE_BY_MODULE,
    COVERAGE_BY_FILE,
    COVERAGE_BY_FUNCTION,
    COVERAGE_BY_LINE,
    COVERAGE_BY_BRANCH,
    COVERAGE_VIEW_COUNT,
};

struct coverage_report {
    const struct coverage *coverage;
    enum coverage_view view;
    size_t limit;     /* of rows; 0: none */
    bool only_missed; /* keep the rows in which something never ran */
};

/* The modules, and then the rows of the view. */
void coverage_report_print(const struct coverage_report *report, const struct ink *ink);

/* The modules in full, and with COVERAGE_BY_FILE or COVERAGE_BY_LINE the files too. */
void coverage_report_print_json(const struct coverage_report *report, FILE *stream);

/* A number, or null. */
json_t *coverage_json_count(uint64_t count);
