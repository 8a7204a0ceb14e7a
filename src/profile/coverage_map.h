/* Reads the body of a COVERAGE_MAP record. */
#pragma once

#include "profile/coverage.h"

/* Fills in the module from its `map` and `runs`. False if they are damaged. */
bool coverage_map_read(struct coverage_module *module, struct profile *profile);
