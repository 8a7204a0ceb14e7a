#include "code/elf/rebuild.h"

#include <elf.h>
#include <string.h>
#include <sys/mman.h>

#include "base/files/file.h"

enum {
    MAX_SEGMENTS = 64,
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

/* The dynamic linker has added the load bias to these. */
static void unrelocate_dynamic(const Elf64_Phdr *segment, uint64_t bias, int fd)
{
    Elf64_Dyn entry;
    for (uint64_t at = segment->p_offset;
         file_read_at(fd, &entry, sizeof entry, at) == sizeof entry && entry.d_tag != DT_NULL;
         at += sizeof entry) {
        bool is_pointer = entry.d_tag == DT_SYMTAB || entry.d_tag == DT_STRTAB ||
                          entry.d_tag == DT_HASH || entry.d_tag == DT_GNU_HASH;
        if (!is_pointer || entry.d_un.d_ptr < bias)
            continue;
        entry.d_un.d_ptr -= bias;
        if (pwrite(fd, &entry, sizeof entry, at) < 0)
            return;
    }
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
    for (size_t i = 0; i < header.e_phnum; i++)
        if (segments[i].p_type == PT_DYNAMIC)
            unrelocate_dynamic(&segments[i], bias, fd);

    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    return pwrite(fd, &header, sizeof header, 0) == sizeof header ? g_steal_fd(&fd) : -1;
}
