/* A breakdown as a table for people, or as JSON. `limit` is the most rows to show; 0 is all. */
#pragma once

#include <jansson.h>

#include "view/ink.h"
#include "view/report/breakdown.h"

void report_table_print(const struct ink *ink, const struct profile *profile,
                        struct breakdown *breakdown, size_t limit);

/* What `info` has, and an array that is named for the trait: "functions", "threads" and so on. */
/* It takes `more`, an object with further members. */
void report_table_print_json(FILE *stream, const struct profile *profile,
                             struct breakdown *breakdown, size_t limit, json_t *more);
