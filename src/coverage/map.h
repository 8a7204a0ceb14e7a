/* Reads the body of a COVERAGE_MAP record. */
#pragma once

#include "coverage/coverage.h"

/* Fills in the module from its `map` and `runs`. False if they are damaged. */
bool coverage_map_read(struct coverage_module *module, struct profile *profile);

/* What the map claims to unpack to; 0 if that is damaged. */
uint64_t coverage_map_size(const struct coverage_module *module);
