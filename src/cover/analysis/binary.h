/* An ELF file that is to be instrumented: its bytes, and what its tables say about its code. */
#pragma once

#include <elf.h>

#include "base/containers/each.h"
#include "code/cfi/eh_frame.h"
#include "code/elf/image.h"
#include "code/elf/parts.h"

#define BINARY_MAP_SECTION ".jitscope.map"

/* A word that the dynamic linker fills in. */
struct binary_pointer {
    uint64_t slot;
    uint64_t value;   /* an address in this file, unless another file takes its place; or 0 */
    const char *name; /* the symbol that it is bound to, or NULL */
};

struct binary_symbol {
    uint64_t address, size;
    const char *name;
    bool is_function, is_exported;
};

struct binary {
    struct elf_image *image;
    const struct arch *arch;
    char *build_id; /* a digest of the file, if it has none */
    uint8_t *bytes; /* our copy, which may be changed */
    size_t size;
    Elf64_Ehdr header;
    GArray *segments, *sections; /* of Elf64_Phdr and Elf64_Shdr */
    uint64_t start, end;         /* of what gets loaded */

    GArray *code;     /* of struct extent, ascending; without the linker's stubs */
    GArray *pointers; /* ascending by slot */
    GArray *symbols;  /* those in `code`, ascending */
    GArray *roots;    /* of addresses, ascending: what the loader calls */
    struct eh_frame *frames;
};

/* Refuses what cannot be instrumented, with the reason. */
struct binary *binary_open(const char *path, GError **error);
void binary_destroy(struct binary *binary);

/* The bytes from an address to the end of its segment; a failed cursor if the file has none. */
struct cursor binary_at(const struct binary *binary, uint64_t address);

/* A section's bytes. */
struct cursor binary_content(const struct binary *binary, const Elf64_Shdr *section);
const char *binary_section_name(const struct binary *binary, const Elf64_Shdr *section);
/* A string of the table that a section links to. */
const char *binary_linked_string(const struct binary *binary, const Elf64_Shdr *section,
                                 uint64_t offset);

/* These return NULL when there is none. */
const Elf64_Shdr *binary_section(const struct binary *binary, const char *name);
const Elf64_Phdr *binary_segment(const struct binary *binary, uint32_t type);
const struct binary_pointer *binary_pointer_at(const struct binary *binary, uint64_t slot);

bool binary_is_code(const struct binary *binary, uint64_t address);

/* Fills in `code` and the fields after it. For binary_open(). */
bool binary_read_tables(struct binary *binary, GError **error);

/* Sorts an array whose elements start with a uint64_t, by that. */
void sort_by_address(GArray *array);

DEFINE_AUTO(binary, binary_destroy)
