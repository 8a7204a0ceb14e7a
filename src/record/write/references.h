/*
 * Names for what a function's instructions refer to in ELF files: functions, variables, strings and
 * floating-point constants. A recording keeps them, because those files may be gone when it is
 * read.
 */
#pragma once

#include "code/address_space.h"
#include "profile/profile.h"

/*
 * Returns an array of struct profile_reference, one for each address, whose names lie in `names`.
 * `code` must be complete. For native code give its `file`; for generated code give NULL and the
 * `mappings` of its process. For the naming thread.
 */
GArray *references_find(const struct code *code, struct elf_image *file,
                        const struct shared_ranges *mappings, GStringChunk *names);
