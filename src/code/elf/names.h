/* The functions of an ELF image, from its symbols and debug files. For the naming thread. */
#pragma once

#include "code/elf/image.h"

/*
 * The function around an address, which the image keeps. Without a symbol it is named by its
 * offset and bounded by its unwind entry. It has its sources; code_complete() reads its bytes.
 */
struct code *elf_names_function(struct elf_image *image, uint64_t address);

/* A new function with these bounds, named and described in the same way. */
struct code *elf_names_range(struct elf_image *image, uint64_t start, uint64_t end);

/* What to call an address that code refers to: `name` or `name+0x10`. NULL if nothing names it. */
char *elf_names_describe(struct elf_image *image, uint64_t address);

/* The addresses of the functions whose names, mangled or not, are or match a glob. */
GArray *elf_names_search(struct elf_image *image, const char *pattern);

void elf_names_destroy(struct elf_names *names);
