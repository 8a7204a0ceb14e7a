/* Finding a module's separate debug file, for libdwfl. */
#pragma once

#include <elfutils/libdwfl.h>

#include "code/elf/image.h"

/*
 * Looks by build id and by debug link, and asks debuginfod if the user has set that up. If the
 * answer is yet to come, the image's `awaited_id` is set.
 */
extern const Dwfl_Callbacks debug_file_callbacks;

/* Says which image a module is of. Call it before anything is asked of the module. */
void debug_file_bind(Dwfl_Module *module, struct elf_image *image);
struct elf_image *debug_file_image(Dwfl_Module *module);

/* The module's DWARF, or NULL. If some of it does not fit in memory, the image notes that. */
Dwarf *debug_file_dwarf(Dwfl_Module *module, Dwarf_Addr *bias);
