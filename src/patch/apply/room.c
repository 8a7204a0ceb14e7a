#include "patch/apply/room.h"

#include <elf.h>
#include <string.h>

#include "base/containers/each.h"
#include "target/maps.h"

/* We keep this far from what grows. */
#define GROWING_ROOM (UINT64_C(1) << 30)

enum {
    MAX_SEGMENTS = 64,
    CODE_ALIGNMENT = 16,
};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

uint64_t room_find(const struct target *target, uint64_t near, uint64_t size)
{
    g_autoptr(GArray) entries = maps_read(target->pid);
    uint64_t best = 0, low = ROOM_LOWEST_ADDRESS;
    for (size_t i = 0; i < entries->len; i++) {
        const struct map_entry *entry = &g_array_index(entries, struct map_entry, i);
        bool is_stack = g_strcmp0(entry->path, "[stack]") == 0;
        uint64_t high = entry->start - (is_stack ? MIN(GROWING_ROOM, entry->start) : 0);
        if (high >= low + size) {
            uint64_t start = high <= near ? high - size : low;
            if (!best || distance(start, near) < distance(best, near))
                best = start;
        }
        if (is_stack)
            break;
        low = MAX(low, entry->end + (g_strcmp0(entry->path, "[heap]") == 0 ? GROWING_ROOM : 0));
    }
    return best;
}

/* Where the code of the ELF file whose header is mapped at `entry` ends; 0 if it is not one. */
static uint64_t end_of_code(const struct target *target, const struct map_entry *entry)
{
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    if (entry->file_offset != 0 || !target_read(target, entry->start, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MAX_SEGMENTS ||
        !target_read(target, entry->start + header.e_phoff, segments,
                     header.e_phnum * sizeof *segments))
        return 0;
    /* The vDSO is mapped whole, and debuggers read its section headers there. */
    if (!map_entry_is_file(entry))
        return entry->start + header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    uint64_t bias = 0, end = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            bias = entry->start - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            end = bias + segment->p_vaddr + segment->p_memsz;
    }
    return end;
}

static bool is_padding(const GArray *entries, const char *path, uint64_t start, uint64_t size)
{
    FOR_EACH_IN (entries, const struct map_entry, entry)
        if (start > entry->start && start < entry->end)
            return entry->executable && g_strcmp0(entry->path, path) == 0 &&
                   entry->end - start >= size && entry->end - start < (uint64_t)getpagesize();
    return false;
}

uint64_t room_find_padding(const struct target *target, uint64_t size)
{
    g_autoptr(GArray) entries = maps_read(target->pid);
    for (size_t i = entries->len; i-- > 0;) {
        const struct map_entry *entry = &g_array_index(entries, struct map_entry, i);
        if (!map_entry_is_file(entry) && g_strcmp0(entry->path, "[vdso]") != 0)
            continue;
        uint64_t start = end_of_code(target, entry);
        start += -start % CODE_ALIGNMENT;
        if (is_padding(entries, entry->path, start, size))
            return start;
    }
    return 0;
}
