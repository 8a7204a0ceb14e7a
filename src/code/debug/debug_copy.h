/*
 * libdw inflates every section of a debug file, with zlib. For the C library alone that costs more
 * than ten thousand samples do.
 */
#pragma once

#include <libelf.h>

/* A copy in memory with the sections that we use inflated, or -1 if the file should serve as it is.
 */
int debug_copy_inflate(Elf *elf);
