/*
 * libdwfl does this by itself, but slowly: it loads debuginfod's client with all of curl even when
 * no server is named, and inflates every section with zlib. For the C library alone that costs more
 * than ten thousand samples do.
 */
#include "code/debug_file.h"

#include <elfutils/libdwelf.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/file.h"
#include "code/elf_parts.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

enum {
    LARGEST_COPY = 256 << 20 /* a larger file is left to libdw */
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

/* Appends a section's plain bytes to the copy, and points its header at them. */
static bool inflate_section(struct copier *copier, Elf_Scn *section, GElf_Shdr *header)
{
    GElf_Chdr plain;
    if (!gelf_getchdr(section, &plain) || plain.ch_type != ELFCOMPRESS_ZLIB ||
        header->sh_offset > copier->file_size ||
        header->sh_size > copier->file_size - header->sh_offset || header->sh_size < sizeof plain ||
        plain.ch_size > copier->limit - copier->copy_size)
        return false;
    g_autofree void *bytes = g_try_malloc(plain.ch_size);
    const uint8_t *stored = copier->file + header->sh_offset + sizeof plain;
    if (!bytes ||
        libdeflate_zlib_decompress(copier->inflater, stored, header->sh_size - sizeof plain, bytes,
                                   plain.ch_size, NULL) != LIBDEFLATE_SUCCESS ||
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

/* A copy in memory with its sections inflated, or -1 if the file should be used as it is. */
static int inflated_copy(Elf *elf)
{
    struct copier copier = {.elf = elf};
    struct rlimit file_limit; /* it holds for files in memory too */
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_ident[EI_DATA] != ELFDATA2LSB || !has_compressed_section(elf) ||
        elf_getshdrstrndx(elf, &copier.names) != 0 || getrlimit(RLIMIT_FSIZE, &file_limit) < 0)
        return -1;
    copier.limit = MIN(file_limit.rlim_cur, LARGEST_COPY);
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

static bool exists(const char *first, const char *second, const char *third)
{
    g_autofree char *path = g_build_filename(first, second, third, NULL);
    return access(path, F_OK) == 0;
}

/* Whether something lies in any of the places where libdwfl would look for a debug link. */
static bool may_be_linked(const char *path, const char *link)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = link ? g_strdup(link) : g_strconcat(base, ".debug", NULL);
    bool is_found = strchr(name, '/') || exists(folder, name, NULL) ||
                    exists(folder, ".debug", NULL) || exists(SYSTEM_FOLDER, name, NULL);
    for (const char *tail = folder; tail && !is_found; tail = strchr(tail + 1, '/'))
        is_found = exists(SYSTEM_FOLDER, tail, name) || exists(SYSTEM_FOLDER, tail, base);
    return is_found;
}

/* The file that a debug package has installed for the module, or -1. */
static int open_by_build_id(Elf *module, char **found_path)
{
    g_autofree char *id = elf_build_id(module);
    if (!id)
        return -1;
    g_autofree char *path = g_strdup_printf(SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
    AUTO_CLOSE int fd = file_open_regular(path);
    Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
    g_autofree char *its_id = elf ? elf_build_id(elf) : NULL;
    bool is_right = g_strcmp0(id, its_id) == 0;
    int copy = is_right ? inflated_copy(elf) : -1;
    elf_end(elf);
    if (!is_right)
        return -1;
    *found_path = realpath(path, NULL);
    return copy >= 0 ? copy : g_steal_fd(&fd);
}

static bool needs_search(const char *path, const char *link)
{
    g_autofree char *real_path = path ? realpath(path, NULL) : NULL;
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    return (servers && *servers) || (path && may_be_linked(path, link)) ||
           (real_path && may_be_linked(real_path, link));
}

static int find(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
                const char *path, const char *link, GElf_Word checksum, char **found_path)
{
    Elf *elf = dwfl_module_getelf(module, &(Dwarf_Addr){0});
    /* We are also asked for the file that dwz has made of what several modules share. */
    bool is_own = g_strcmp0(link, dwelf_elf_gnu_debuglink(elf, &(GElf_Word){0})) == 0;
    int fd = is_own ? open_by_build_id(elf, found_path) : -1;
    if (fd >= 0 || (is_own && !needs_search(path, link)))
        return fd;
    return dwfl_standard_find_debuginfo(module, context, name, base, path, link, checksum,
                                        found_path);
}

const Dwfl_Callbacks debug_file_callbacks = {.find_debuginfo = find};

void debug_file_bind(Dwfl_Module *module, struct elf_image *image)
{
    void **context;
    dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
    *context = image;
}
