/* An ELF file that some process maps. Addresses are the file's own, without the load bias. */
#pragma once

#include "code/code.h"

struct elf_image {
    struct image image;
    const struct arch *arch;
    char *path;
    char *lookup_path; /* by which we, not its process, reach its neighbours */
    uid_t user;     /* who chose the paths in it (base/files/user.h): its owner, or its process's */
    char *build_id; /* may be NULL */
    int fd;
    uint64_t entry;
    GArray *loads; /* of GElf_Phdr */

    /* The unwinding thread's. */
    Elf *elf;
    struct cfi *cfi;
    GArray *unwind_extents;
    struct go_table *go;
    bool has_looked_for_go;
    GData *runtime_data; /* see runtime_file_data() */
    bool is_inspected;

    /* The naming thread's. */
    struct elf_names *names;
    char *awaited_id; /* of a debug file that `names` lacks, and debuginfod may yet bring */
    /* Why some of its debug information was not read. */
    bool lacks_memory, lacks_split_dwarf;
    uint32_t stored_module, stored_file_number;
};

/* Takes the descriptor. NULL if it is no 64-bit ELF file of an architecture that we know. */
struct elf_image *elf_image_open(int fd, const char *path);

/* For an image that was opened from another's descriptor: its debug files lie beside that one. */
void elf_image_copy_origin(struct elf_image *image, const struct elf_image *original);

/* The address of the byte at a file offset in an executable segment. */
bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t size,
                          uint64_t *address);

/* Returns how many bytes the file has there. Any thread may call it. */
size_t elf_image_read(const struct elf_image *image, uint64_t address, void *buffer, size_t size);
struct memory elf_image_memory(const struct elf_image *image);

/* For the naming thread: names are read anew when they are next needed. */
void elf_image_forget_names(struct elf_image *image);

/* For the unwinding thread. */
struct cfi *elf_image_cfi(struct elf_image *image);
/* NULL unless it is a Go program. */
const struct go_table *elf_image_go(struct elf_image *image);
/* Where the unwind entry that holds the address starts; without one, the address itself. */
uint64_t elf_image_function_start(struct elf_image *image, uint64_t address);
/* Looks in .dynsym, or with `also_local` in .symtab too. It is a linear search. */
bool elf_image_find_symbol(struct elf_image *image, const char *name, bool also_local,
                           uint64_t *address);

/* The same for any symbol, as its address in a process that has the file at `bias`; or 0. */
static inline uint64_t elf_image_locate(struct elf_image *image, uint64_t bias, const char *name)
{
    uint64_t address;
    return elf_image_find_symbol(image, name, true, &address) ? bias + address : 0;
}

static inline struct elf_image *elf_image_of(struct image *image)
{
    return image && image->type == IMAGE_ELF ? (struct elf_image *)image : NULL;
}

DEFINE_AUTO(elf_image, image_release)
