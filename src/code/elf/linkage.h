/* Names for what the linker makes and leaves out of the symbol table. */
#pragma once

#include <gelf.h>
#include <glib.h>

#include "arch/arch.h"

/* Appends `name@plt` for each stub and `name@got` for each slot to an array of struct symbol. */
void elf_linkage_add_symbols(Elf *elf, const struct arch *arch, GArray *symbols,
                             GStringChunk *names);
