/* Which of the original's loops each row of an edit lies in. */
#pragma once

#include "patch/plan/rows.h"

/* Fills in `loop` and `free_loop`. */
void loops_mark_rows(GArray *rows, const struct pins *pins);
