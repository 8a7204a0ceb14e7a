#include "code/elf/parts.h"

#include <elfutils/libdwelf.h>

#include "base/containers/each.h"

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr found;
        if (gelf_getshdr(section, &found) && found.sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, found.sh_name), name) == 0) {
            if (header)
                *header = found;
            return section;
        }
    }
    return NULL;
}

GArray *elf_segments(Elf *elf, uint32_t type)
{
    GArray *segments = g_array_new(false, false, sizeof(GElf_Phdr));
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == type)
            g_array_append_val(segments, segment);
    return segments;
}

struct cursor elf_loaded_from(Elf *elf, uint64_t address)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);
    g_autoptr(GArray) loads = elf_segments(elf, PT_LOAD);
    FOR_EACH_IN (loads, GElf_Phdr, load) {
        struct cursor file = cursor_over(bytes, size);
        cursor_bytes(&file, load->p_offset);
        struct cursor segment = cursor_slice(&file, load->p_filesz);
        if (address && address - load->p_vaddr < cursor_left(&segment) &&
            cursor_bytes(&segment, address - load->p_vaddr))
            return segment;
    }
    return cursor_over(NULL, 0);
}

char *elf_format_build_id(const uint8_t *bytes, size_t size)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, size == 0);
}

char *elf_build_id(Elf *elf)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    return size > 0 ? elf_format_build_id(bytes, MIN(size, 64)) : NULL;
}
