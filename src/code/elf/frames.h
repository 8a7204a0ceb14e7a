/* The unwind tables of an ELF file. One that is absent is empty. All last as long as the Elf. */
#pragma once

#include "code/cfi/eh_frame.h"
#include "code/elf/parts.h"

struct eh_section elf_eh_frame(Elf *elf);
struct eh_index elf_eh_index(Elf *elf);
/* Unpacks it, if it is compressed. */
struct eh_section elf_debug_frame(Elf *elf);

/* What each entry of .eh_frame covers, as an ascending array of struct extent. */
GArray *elf_unwind_extents(Elf *elf);

/* Finds the one around an address; or else, returning false, the gap between two. */
bool elf_find_extent(const GArray *extents, uint64_t address, struct extent *extent);
