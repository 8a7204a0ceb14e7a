#include "code/elf_parts.h"

#include <elfutils/libdwelf.h>

#include "base/each.h"
#include "code/eh_frame.h"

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

static Elf_Data *loaded_bytes_from(Elf *elf, uint64_t address)
{
    g_autoptr(GArray) loads = elf_segments(elf, PT_LOAD);
    for (size_t i = 0; i < loads->len; i++) {
        const GElf_Phdr *load = &g_array_index(loads, GElf_Phdr, i);
        uint64_t offset = address - load->p_vaddr;
        if (offset < load->p_filesz)
            return elf_getdata_rawchunk(elf, load->p_offset + offset, load->p_filesz - offset,
                                        ELF_T_BYTE);
    }
    return NULL;
}

static Elf_Data *find_eh_frame(Elf *elf, uint64_t *address)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_section_named(elf, ".eh_frame", &header);
    if (section) {
        *address = header.sh_addr;
        return elf_rawdata(section, NULL);
    }
    /* A file that was rebuilt from memory has no sections. */
    g_autoptr(GArray) indexes = elf_segments(elf, PT_GNU_EH_FRAME);
    uint64_t index_address = indexes->len ? g_array_index(indexes, GElf_Phdr, 0).p_vaddr : 0;
    Elf_Data *index = index_address ? loaded_bytes_from(elf, index_address) : NULL;
    if (!index)
        return NULL;
    struct cursor cursor = cursor_over(index->d_buf, index->d_size);
    uint8_t encoding = cursor_u32(&cursor) >> 8;
    *address = eh_read_pointer(&cursor, encoding, index_address + 4);
    return loaded_bytes_from(elf, *address);
}

GArray *elf_unwind_extents(Elf *elf)
{
    GArray *extents = g_array_new(false, false, sizeof(struct extent));
    uint64_t address = 0;
    Elf_Data *data = find_eh_frame(elf, &address);
    if (!data || !data->d_buf)
        return extents;
    AUTO(eh_frame) frame = eh_frame_parse(data->d_buf, data->d_size, address);
    FOR_EACH_IN (frame->entries, struct eh_entry, entry)
        g_array_append_vals(extents, &(struct extent){entry->start, entry->end}, 1);
    return extents;
}
