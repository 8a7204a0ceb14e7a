/* Ties a file to the code of one run: is it the same code, and what do the names mean there? */
#pragma once

#include "patch/file/file.h"
#include "patch/subject.h"

/* Whether the code is the file's original, but for addresses and what its runtime rewrites. */
bool binding_matches(const struct patch_file *file, const struct subject *subject);

/* Where they first differ, as an offset; `lines`, if given, gets a few instructions of each. */
uint32_t binding_difference(const struct patch_file *file, const struct subject *subject,
                            GPtrArray *lines);

/* Fills in the symbols of one of the edited statements, in a copy of the edited bytes. */
bool binding_link(const struct patch_file *file, const struct subject *subject,
                  const struct statement *statement, uint8_t *bytes, GError **error);
