#include "code/debug/debug_copy.h"

#include <gelf.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <zstd.h>

#include "base/files/file.h"

#define LARGEST_ZSTD_COPY (UINT64_C(4) << 30)

enum {
    LARGEST_COPY = 256 << 20, /* a larger file is left to libdw, if that can read it */
    COMPRESSED_BY_ZSTD = 2,   /* older headers lack it */
};

/* These describe variables and macros. */
static const char *const unused_sections[] = {".debug_loc", ".debug_loclists", ".debug_macro",
                                              ".debug_macinfo", NULL};

struct copier {
    Elf *elf;
    const uint8_t *file;
    size_t file_size, names, limit;
    int copy;
    size_t copy_size;
    struct libdeflate_decompressor *inflater;
};

static bool decompress(const struct copier *copier, const GElf_Chdr *plain, const uint8_t *stored,
                       size_t size, void *bytes)
{
    if (plain->ch_type == COMPRESSED_BY_ZSTD)
        return ZSTD_decompress(bytes, plain->ch_size, stored, size) == plain->ch_size;
    return plain->ch_type == ELFCOMPRESS_ZLIB &&
           libdeflate_zlib_decompress(copier->inflater, stored, size, bytes, plain->ch_size,
                                      NULL) == LIBDEFLATE_SUCCESS;
}

/* Appends a section's plain bytes to the copy, and points its header at them. */
static bool inflate_section(struct copier *copier, Elf_Scn *section, GElf_Shdr *header)
{
    GElf_Chdr plain;
    if (!gelf_getchdr(section, &plain) || header->sh_offset > copier->file_size ||
        header->sh_size > copier->file_size - header->sh_offset || header->sh_size < sizeof plain ||
        plain.ch_size > copier->limit - copier->copy_size)
        return false;
    g_autofree void *bytes = g_try_malloc(plain.ch_size);
    const uint8_t *stored = copier->file + header->sh_offset + sizeof plain;
    if (!bytes || !decompress(copier, &plain, stored, header->sh_size - sizeof plain, bytes) ||
        !file_write_all(copier->copy, bytes, plain.ch_size))
        return false;
    header->sh_offset = copier->copy_size;
    header->sh_size = plain.ch_size;
    header->sh_addralign = 1;
    copier->copy_size += plain.ch_size;
    return true;
}

static bool is_compressed(Elf_Scn *section, GElf_Shdr *header)
{
    return gelf_getshdr(section, header) && header->sh_flags & SHF_COMPRESSED;
}

static bool has_compressed_section(Elf *elf)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (is_compressed(section, &(GElf_Shdr){0}))
            return true;
    return false;
}

bool debug_copy_has_zstd(Elf *elf)
{
    GElf_Chdr plain;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (is_compressed(section, &(GElf_Shdr){0}) && gelf_getchdr(section, &plain) &&
            plain.ch_type == COMPRESSED_BY_ZSTD)
            return true;
    return false;
}

static bool fill_copy(struct copier *copier, uint64_t headers)
{
    if (!file_write_all(copier->copy, copier->file, copier->file_size))
        return false;
    copier->copy_size = copier->file_size;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(copier->elf, section));) {
        if (!is_compressed(section, &header))
            continue;
        const char *name = elf_strptr(copier->elf, copier->names, header.sh_name);
        if (name && g_strv_contains(unused_sections, name))
            header.sh_type = SHT_NOBITS;
        else if (!inflate_section(copier, section, &header))
            return false;
        header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        off_t place = headers + elf_ndxscn(section) * sizeof header;
        if (pwrite(copier->copy, &header, sizeof header, place) != sizeof header)
            return false;
    }
    return true;
}

int debug_copy_inflate(Elf *elf)
{
    struct copier copier = {.elf = elf};
    struct rlimit file_limit; /* it holds for files in memory too */
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB || !has_compressed_section(elf) ||
        elf_getshdrstrndx(elf, &copier.names) != 0 || getrlimit(RLIMIT_FSIZE, &file_limit) < 0)
        return -1;
    copier.limit =
        MIN(file_limit.rlim_cur, debug_copy_has_zstd(elf) ? LARGEST_ZSTD_COPY : LARGEST_COPY);
    copier.file = (const uint8_t *)elf_rawfile(elf, &copier.file_size);
    if (!copier.file || copier.file_size > copier.limit)
        return -1;
    copier.copy = memfd_create("debug", MFD_CLOEXEC);
    copier.inflater = libdeflate_alloc_decompressor();
    if (!copier.inflater || !fill_copy(&copier, header.e_shoff))
        file_close(&copier.copy);
    libdeflate_free_decompressor(copier.inflater);
    return copier.copy;
}

int debug_copy_if_zstd(int fd)
{
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    int copy = elf && debug_copy_has_zstd(elf) ? debug_copy_inflate(elf) : -1;
    elf_end(elf);
    return copy;
}
