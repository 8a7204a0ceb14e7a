/* What an edit may not do, wherever it is put. */
#pragma once

#include "patch/file.h"
#include "patch/rows.h"

bool rules_check(const struct patch_file *file, const struct pins *pins, const GArray *rows,
                 GError **error);
