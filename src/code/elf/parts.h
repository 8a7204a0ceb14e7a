/* Finding things in an ELF file. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

#include "base/binary/cursor.h"

struct extent {
    uint64_t start, end;
};

/* NULL if there is none. `header` may be NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);

/* The program headers of one type, as an array of GElf_Phdr. */
GArray *elf_segments(Elf *elf, uint32_t type);

/* The bytes from an address to the end of its segment; none if the file has none there. */
struct cursor elf_loaded_from(Elf *elf, uint64_t address);

/* The build id in hexadecimal, or NULL. */
char *elf_build_id(Elf *elf);
char *elf_format_build_id(const uint8_t *bytes, size_t size);
