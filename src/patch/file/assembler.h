/* Runs GNU as, directly and within limits of time and space. */
#pragma once

#include "arch/editing.h"

/* Returns the object file. `name` is as for assembled_create(). */
GBytes *assembler_run(const struct arch *arch, const char *text, const char *name, GError **error);
