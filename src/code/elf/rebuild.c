#include "code/elf/rebuild.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>

#include "base/files/file.h"

enum {
    MAX_SEGMENTS = 64,
    MAX_DYNAMIC_ENTRIES = 512,
    MAX_FILE_SIZE = 1 << 30
};

static bool read_header(const struct target *target, uint64_t address, Elf64_Ehdr *header)
{
    return target_read(target, address, header, sizeof *header) &&
           memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_phnum <= MAX_SEGMENTS;
}

/* Where the start of the same file is mapped, or 0. */
static uint64_t find_header(const struct target *target, const struct map_entry *mapping)
{
    /* A JIT may map thousands of pieces of a memfd, which is no reason to list them each time. */
    if (g_str_has_prefix(mapping->path, "/memfd:") && !mapping->build_id_size)
        return mapping->start - mapping->file_offset;
    g_autofree char *path = map_entry_plain_path(mapping);
    g_autoptr(GArray) maps = maps_read(target->pid);
    uint64_t address = 0;
    for (size_t i = 0; i < maps->len; i++) {
        const struct map_entry *entry = &g_array_index(maps, struct map_entry, i);
        if (entry->start <= mapping->start && entry->file_offset == 0 &&
            g_str_has_prefix(entry->path, path))
            address = entry->start;
    }
    return address;
}

static void copy_segment(const struct target *target, const Elf64_Phdr *segment, uint64_t bias,
                         uint64_t limit, int fd)
{
    uint8_t block[65536];
    for (uint64_t done = 0; done < segment->p_filesz && segment->p_offset + done < limit;) {
        size_t wanted = MIN(sizeof block, segment->p_filesz - done);
        size_t got = target_read_some(target, bias + segment->p_vaddr + done, block, wanted);
        if (got == 0 || pwrite(fd, block, got, segment->p_offset + done) < 0)
            return;
        done += got;
    }
}

/* Where the dynamic symbols and their names are. */
struct dynamic_symbols {
    uint64_t symbols, symbols_end, names, names_size;
};

static bool is_pointer(int64_t tag)
{
    return tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH ||
           tag == DT_VERSYM || tag == DT_RELA || tag == DT_JMPREL;
}

/* The dynamic linker has added the load bias to the pointers. */
static struct dynamic_symbols unrelocate_dynamic(const Elf64_Phdr *segment, uint64_t bias, int fd)
{
    Elf64_Dyn entries[MAX_DYNAMIC_ENTRIES];
    size_t size =
        file_read_at(fd, entries, MIN(sizeof entries, segment->p_filesz), segment->p_offset);
    size_t count = size / sizeof *entries;
    struct dynamic_symbols found = {.symbols_end = UINT64_MAX};
    for (Elf64_Dyn *entry = entries; entry < entries + count; entry++) {
        if (is_pointer(entry->d_tag) && entry->d_un.d_ptr >= bias)
            entry->d_un.d_ptr -= bias;
        found.symbols = entry->d_tag == DT_SYMTAB ? entry->d_un.d_ptr : found.symbols;
        found.names = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : found.names;
        found.names_size = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : found.names_size;
    }
    /* Nothing gives their number, but one of the other tables follows them. */
    for (const Elf64_Dyn *entry = entries; entry < entries + count; entry++)
        if (is_pointer(entry->d_tag) && entry->d_un.d_ptr > found.symbols)
            found.symbols_end = MIN(found.symbols_end, entry->d_un.d_ptr);
    return pwrite(fd, entries, size, segment->p_offset) < 0 ? (struct dynamic_symbols){0} : found;
}

static uint64_t offset_of(const Elf64_Phdr *segments, size_t count, uint64_t address)
{
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    return 0;
}

/* Section headers are not loaded. Runtimes are recognised by their symbols, so those get new ones.
 */
static void add_sections(Elf64_Ehdr *header, const Elf64_Phdr *segments,
                         struct dynamic_symbols found, int fd)
{
    static const char titles[32] = "\0.dynsym\0.dynstr\0.shstrtab";
    uint64_t end = ((uint64_t)lseek(fd, 0, SEEK_END) + 7) / 8 * 8;
    uint64_t count = (found.symbols_end - found.symbols) / sizeof(Elf64_Sym);
    const Elf64_Shdr sections[] = {
        {0},
        {1, SHT_DYNSYM, SHF_ALLOC, found.symbols,
         offset_of(segments, header->e_phnum, found.symbols), count * sizeof(Elf64_Sym),
         .sh_link = 2, .sh_info = 1, .sh_addralign = 8, .sh_entsize = sizeof(Elf64_Sym)},
        {9, SHT_STRTAB, SHF_ALLOC, found.names, offset_of(segments, header->e_phnum, found.names),
         .sh_size = found.names_size},
        {17, SHT_STRTAB, .sh_offset = end, .sh_size = sizeof titles},
    };
    bool is_added = found.symbols && found.symbols_end != UINT64_MAX &&
                    pwrite(fd, titles, sizeof titles, end) > 0 &&
                    pwrite(fd, sections, sizeof sections, end + sizeof titles) > 0;
    header->e_shoff = is_added ? end + sizeof titles : 0;
    header->e_shnum = is_added ? G_N_ELEMENTS(sections) : 0;
    header->e_shstrndx = is_added ? header->e_shnum - 1 : 0;
}

int elf_rebuild(const struct target *target, const struct map_entry *mapping, uint64_t limit)
{
    uint64_t start = find_header(target, mapping);
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (!read_header(target, start, &header) ||
        !target_read(target, start + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return -1;

    AUTO_CLOSE int fd = memfd_create("elf", MFD_CLOEXEC);
    uint64_t bias = start;
    for (size_t i = 0; i < header.e_phnum; i++) {
        if (segments[i].p_type == PT_LOAD && segments[i].p_offset == 0)
            bias = start - segments[i].p_vaddr;
        if (segments[i].p_type == PT_LOAD)
            copy_segment(target, &segments[i], bias, MIN(limit, MAX_FILE_SIZE), fd);
    }
    struct dynamic_symbols symbols = {0};
    for (size_t i = 0; i < header.e_phnum; i++)
        if (segments[i].p_type == PT_DYNAMIC)
            symbols = unrelocate_dynamic(&segments[i], bias, fd);
    add_sections(&header, segments, symbols, fd);
    return pwrite(fd, &header, sizeof header, 0) == sizeof header ? g_steal_fd(&fd) : -1;
}
