/*
 * libdw inflates every section of a debug file, with zlib. For the C library alone that costs more
 * than ten thousand samples do.
 */
#pragma once

#include <libelf.h>
#include <stdbool.h>

/* A copy in memory with the sections that we use inflated, or -1 if the file should serve as it is.
 */
int debug_copy_inflate(Elf *elf);

/* libdw before 0.189 cannot read such sections at all. */
bool debug_copy_has_zstd(Elf *elf);

/* Such a copy, or -1 if the file has no section that zstd has compressed. */
int debug_copy_if_zstd(int fd);
