/* The slow path, for unwind rows that need DWARF expressions: PLTs and signal frames. */
#pragma once

#include "unwind/unwind.h"

/* Works out the caller's registers. After a signal frame they are those of interrupted code. */
bool expression_step(struct unwind_walk *walk, struct cfi *cfi, uint64_t address,
                     struct registers *caller, bool *is_signal);
