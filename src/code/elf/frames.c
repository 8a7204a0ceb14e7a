#include "code/elf/frames.h"

#include <elfutils/libdwelf.h>

#include "base/containers/each.h"
#include "base/containers/search.h"

enum {
    MAX_UNPACKED_SIZE = 64 << 20
};

static struct eh_section section_of(const Elf_Data *data, uint64_t address)
{
    return (struct eh_section){data ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0),
                               .address = address};
}

/* To the end of its segment. A file that was rebuilt from memory has no sections. */
static struct eh_section loaded_from(Elf *elf, uint64_t address)
{
    return (struct eh_section){elf_loaded_from(elf, address), .address = address};
}

struct eh_index elf_eh_index(Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_section_named(elf, ".eh_frame_hdr", &header);
    if (section)
        return eh_index_read(section_of(elf_rawdata(section, NULL), header.sh_addr));
    g_autoptr(GArray) indexes = elf_segments(elf, PT_GNU_EH_FRAME);
    return eh_index_read(
        loaded_from(elf, indexes->len ? g_array_index(indexes, GElf_Phdr, 0).p_vaddr : 0));
}

struct eh_section elf_eh_frame(Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_section_named(elf, ".eh_frame", &header);
    return section ? section_of(elf_rawdata(section, NULL), header.sh_addr)
                   : loaded_from(elf, elf_eh_index(elf).frames_address);
}

static bool unpack(Elf_Scn *section, const GElf_Shdr *header, bool has_old_name)
{
    GElf_Chdr plain;
    if (header->sh_flags & SHF_COMPRESSED)
        return gelf_getchdr(section, &plain) && plain.ch_size <= MAX_UNPACKED_SIZE &&
               elf_compress(section, 0, 0) >= 0;
    /* Such a section keeps its name once libdw has unpacked it. */
    ssize_t size = has_old_name ? dwelf_scn_gnu_compressed_size(section) : -1;
    return size < 0 || (size <= MAX_UNPACKED_SIZE && elf_compress_gnu(section, 0, 0) >= 0);
}

struct eh_section elf_debug_frame(Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *usual = elf_section_named(elf, ".debug_frame", &header);
    Elf_Scn *section = usual ?: elf_section_named(elf, ".zdebug_frame", &header);
    Elf_Data *data =
        section && unpack(section, &header, !usual) ? elf_getdata(section, NULL) : NULL;
    struct eh_section found = section_of(data, 0);
    found.is_debug_frame = true;
    found.bytes.failed = section && !data;
    return found;
}

GArray *elf_unwind_extents(Elf *elf)
{
    GArray *extents = g_array_new(false, false, sizeof(struct extent));
    AUTO(eh_frame) frame = eh_frame_parse(elf_eh_frame(elf));
    FOR_EACH_IN (frame->entries, struct eh_entry, entry)
        g_array_append_vals(extents, &(struct extent){entry->start, entry->end}, 1);
    return extents;
}

bool elf_find_extent(const GArray *extents, uint64_t address, struct extent *extent)
{
    const struct extent *all = (const struct extent *)extents->data;
    size_t count = SEARCH_COUNT(extents->len, i, all[i].start <= address);
    if (count > 0 && address < all[count - 1].end) {
        *extent = all[count - 1];
        return true;
    }
    extent->start = count > 0 ? all[count - 1].end : 0;
    extent->end = count < extents->len ? all[count].start : UINT64_MAX;
    return false;
}
