/* Finds the rows of one profile that are one function. */
#pragma once

#include "profile/identity/facts.h"

/* Joins them, and leaves in the list the rows that stand for a function each. */
void function_rows_join(GPtrArray *list, const struct fact_texts *texts);
