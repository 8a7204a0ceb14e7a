#include "code/elf/image.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files/file.h"
#include "code/elf/frames.h"
#include "code/elf/names.h"
#include "code/go/table.h"

static void destroy(struct image *base)
{
    struct elf_image *image = (struct elf_image *)base;
    elf_names_destroy(image->names);
    g_clear_pointer(&image->unwind_extents, g_array_unref);
    g_datalist_clear(&image->runtime_data);
    cfi_release(image->cfi);
    go_table_destroy(image->go);
    elf_end(image->elf);
    close(image->fd);
    g_array_unref(image->loads);
    g_free(image->path);
    g_free(image->lookup_path);
    g_free(image->build_id);
    g_free(image->awaited_id);
    g_free(image);
}

struct elf_image *elf_image_open(int fd, const char *path)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    GElf_Ehdr header;
    const struct arch *arch = NULL;
    if (gelf_getehdr(elf, &header) && header.e_ident[EI_CLASS] == ELFCLASS64)
        arch = arch_for_elf_machine(header.e_machine);
    if (!arch) {
        elf_end(elf);
        file_close(&fd);
        return NULL;
    }
    struct stat status = {0};
    fstat(fd, &status);
    struct elf_image *image = g_new(struct elf_image, 1);
    *image = (struct elf_image){
        .arch = arch,
        .path = g_strdup(path),
        .lookup_path = g_strdup(path),
        .user = status.st_uid,
        .build_id = elf_build_id(elf),
        .fd = fd,
        .entry = header.e_entry,
        .loads = elf_segments(elf, PT_LOAD),
        .elf = elf,
    };
    image_init(&image->image, IMAGE_ELF, destroy);
    return image;
}

void elf_image_copy_origin(struct elf_image *image, const struct elf_image *original)
{
    g_free(image->path);
    g_free(image->lookup_path);
    image->path = g_strdup(original->path);
    image->lookup_path = g_strdup(original->lookup_path);
    image->user = original->user;
}

bool elf_image_address_of(const struct elf_image *image, uint64_t offset, uint64_t size,
                          uint64_t *address)
{
    /* A mapping starts on a page boundary, which may be before its segment does. */
    for (size_t i = 0; i < image->loads->len; i++) {
        const GElf_Phdr *load = &g_array_index(image->loads, GElf_Phdr, i);
        if (load->p_flags & PF_X && offset < load->p_offset + load->p_filesz &&
            load->p_offset < offset + size) {
            *address = load->p_vaddr + offset - load->p_offset;
            return true;
        }
    }
    return false;
}

size_t elf_image_read(const struct elf_image *image, uint64_t address, void *buffer, size_t size)
{
    for (size_t i = 0; i < image->loads->len; i++) {
        const GElf_Phdr *load = &g_array_index(image->loads, GElf_Phdr, i);
        uint64_t offset = address - load->p_vaddr;
        if (offset < load->p_filesz)
            return file_read_at(image->fd, buffer, MIN(size, load->p_filesz - offset),
                                load->p_offset + offset);
    }
    return 0;
}

static size_t read_memory(void *image, uint64_t address, void *buffer, size_t size)
{
    return elf_image_read(image, address, buffer, size);
}

struct memory elf_image_memory(const struct elf_image *image)
{
    return (struct memory){read_memory, (void *)image};
}

void elf_image_forget_names(struct elf_image *image)
{
    elf_names_destroy(g_steal_pointer(&image->names));
}

struct cfi *elf_image_cfi(struct elf_image *image)
{
    if (!image->cfi)
        image->cfi = cfi_from_elf(image->elf, image->arch);
    return image->cfi;
}

const struct go_table *elf_image_go(struct elf_image *image)
{
    if (!image->has_looked_for_go)
        image->go = go_table_open(image->elf);
    image->has_looked_for_go = true;
    return image->go;
}

static bool search_table(Elf *elf, const char *table, const char *name, uint64_t *address)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_section_named(elf, table, &header);
    /* Most files that are asked lack the name, and its letters are far quicker to search. */
    Elf_Data *names = section ? elf_getdata(elf_getscn(elf, header.sh_link), NULL) : NULL;
    if (!names || !names->d_buf || !memmem(names->d_buf, names->d_size, name, strlen(name) + 1))
        return false;
    Elf_Data *symbols = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        if (symbol.st_shndx != SHN_UNDEF &&
            g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0) {
            *address = symbol.st_value;
            return true;
        }
    }
    return false;
}

uint64_t elf_image_function_start(struct elf_image *image, uint64_t address)
{
    if (!image->unwind_extents)
        image->unwind_extents = elf_unwind_extents(image->elf);
    struct extent extent;
    return elf_find_extent(image->unwind_extents, address, &extent) ? extent.start : address;
}

bool elf_image_find_symbol(struct elf_image *image, const char *name, bool also_local,
                           uint64_t *address)
{
    return search_table(image->elf, ".dynsym", name, address) ||
           (also_local && search_table(image->elf, ".symtab", name, address));
}
