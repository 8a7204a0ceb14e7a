/* What an edit may not do, wherever it is put. */
#pragma once

#include "patch/file/file.h"
#include "patch/plan/rows.h"

/* Unpins the polls and stack checks that the edit deletes. Returns a bit for each such role. */
unsigned rules_allow_deletions(GArray *rows);

bool rules_check_pins(const struct patch_file *file, const GArray *rows, GError **error);

/* The new instructions, and where control now goes. */
bool rules_check_frame(const struct patch_file *file, const struct pins *pins, const GArray *rows,
                       GError **error);
