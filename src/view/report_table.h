/* A breakdown as a table for people, or as JSON. `limit` is the most rows to show; 0 is all. */
#pragma once

#include <jansson.h>

#include "view/breakdown.h"
#include "view/ink.h"

void report_table_print(const struct ink *ink, const struct profile *profile,
                        const struct breakdown *breakdown, size_t limit);

/* Adds an array that is named for the trait: "functions", "threads" and so on. */
void report_table_add_json(json_t *report, const struct profile *profile,
                           const struct breakdown *breakdown, size_t limit);
