/* The first screen of a report: where the time went, and then the program's own functions. */
#pragma once

#include "view/ink.h"
#include "view/report/breakdown.h"

/* A line for each activity, with the program's tiers in one. */
void overview_print_activities(const struct ink *ink, const struct profile *profile,
                               const struct activities *activities);

/* Takes out the rows that stand for activities, and idle time from the whole. */
void overview_keep_functions(const struct profile *profile, struct breakdown *breakdown);
