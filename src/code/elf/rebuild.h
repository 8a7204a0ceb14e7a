/* Puts an ELF file back together from a process's memory, for when the file itself is gone. */
#pragma once

#include "target/maps.h"
#include "target/target.h"

/*
 * A descriptor for the first `limit` bytes of the file behind the mapping, or -1. It has what gets
 * loaded: code, unwind tables, the build id and exported symbols, but no sections.
 */
int elf_rebuild(const struct target *target, const struct map_entry *mapping, uint64_t limit);
