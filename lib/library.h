/* What the rest of the library needs from its one registry. */
#pragma once

#include "index.h"

/* Safe without the lock, and before the library's constructor has run. */
bool library_find(uint64_t address, struct index_match *match);
