/* The breakdowns in which each sample has one row. For view/report/breakdown.c. */
#pragma once

#include "view/report/breakdown.h"

void sample_rows_sum_threads(const struct profile *profile, struct breakdown *breakdown);
void sample_rows_sum_activities(const struct profile *profile, const struct activities *activities,
                                struct breakdown *breakdown);

/* Returns its number, from 1. */
uint32_t breakdown_add_row(const struct profile *profile, struct breakdown *breakdown,
                           const char *name, const struct frame *frame);
