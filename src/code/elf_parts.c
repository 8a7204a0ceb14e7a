#include "code/elf_parts.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "base/cursor.h"
#include "base/id_table.h"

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

/* Reads a DW_EH_PE_* value that lies at `address`. */
static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding, uint64_t address)
{
    uint64_t base = (encoding & 0x70) == DW_EH_PE_pcrel ? address : 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
        return base + cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return base + cursor_sleb(cursor);
    case DW_EH_PE_udata2:
        return base + cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return base + (int16_t)cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return base + cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return base + (int32_t)cursor_u32(cursor);
    default:
        return base + cursor_u64(cursor);
    }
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
    *address = read_encoded(&cursor, encoding, index_address + 4);
    return loaded_bytes_from(elf, *address);
}

static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    struct cursor data = cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return cursor_u8(&data);
        if (*letter == 'L')
            cursor_u8(&data);
        if (*letter == 'P')
            read_encoded(&data, cursor_u8(&data), 0);
    }
    return DW_EH_PE_absptr;
}

static int compare_extents(const void *a, const void *b)
{
    const struct extent *left = a, *right = b;
    return (left->start > right->start) - (left->start < right->start);
}

GArray *elf_unwind_extents(Elf *elf)
{
    GArray *extents = g_array_new(false, false, sizeof(struct extent));
    uint64_t address = 0;
    Elf_Data *data = find_eh_frame(elf, &address);
    const unsigned char *identity = (const void *)elf_getident(elf, NULL);
    struct id_table encodings = {0}; /* a CIE's offset to its encoding plus one */
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next;
         data && data->d_buf && dwarf_next_cfi(identity, data, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            *id_table_slot(&encodings, offset, 0) = address_encoding(&entry.cie) + 1;
            continue;
        }
        uint8_t encoding = id_table_get(&encodings, entry.fde.CIE_pointer, 0) - 1;
        struct cursor cursor = cursor_over(entry.fde.start, entry.fde.end - entry.fde.start);
        struct extent extent;
        extent.start =
            read_encoded(&cursor, encoding, address + (entry.fde.start - (uint8_t *)data->d_buf));
        extent.end = extent.start + read_encoded(&cursor, encoding & 0x0f, 0);
        if (encoding != DW_EH_PE_omit && !cursor.failed && extent.start < extent.end)
            g_array_append_val(extents, extent);
    }
    id_table_clear(&encodings);
    g_array_sort(extents, compare_extents);
    return extents;
}
