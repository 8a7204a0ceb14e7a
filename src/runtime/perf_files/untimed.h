/* Code of which we know only that it was announced between two polls. */
#pragma once

#include "code/code.h"

/*
 * Takes an array of struct code in the order of announcement, and marks as ambiguous those that
 * share an address with another function. Returns how many took another's place.
 */
uint64_t untimed_mark_reuse(const GPtrArray *codes);
