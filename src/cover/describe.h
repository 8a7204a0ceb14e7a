/* A native program's functions, as the map tells of them. */
#pragma once

#include "cover/plan.h"

/* Each function's struct code, with its name, bytes and sources. */
GPtrArray *describe_functions(const struct program *program, struct progress progress);

/* Adds a function with the values that the plan has for it. */
void describe_in_map(const struct program *program, const struct plan *plan, uint32_t index,
                     struct map_function function, struct map_writer *writer);
