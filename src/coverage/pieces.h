/* Finds the pieces of code that a compiler has made of one function, by their symbols. */
#pragma once

#include "coverage/coverage.h"

/* Fills in `role`, `is_first` and `next`. The labels must be settled. */
void coverage_pieces_link(const struct coverage *coverage, struct coverage_module *module);
