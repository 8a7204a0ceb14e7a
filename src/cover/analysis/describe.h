/* A native program's functions, as the map tells of them. */
#pragma once

#include "cover/instrument/plan.h"

/* Each function's struct code, with its name, bytes and sources. */
GPtrArray *describe_functions(const struct program *program, struct progress progress);

/* A function with the values that the plan has for it. It takes a reference to `code`. */
struct map_function describe_function(const struct program *program, const struct plan *plan,
                                      uint32_t index, struct code *code);
