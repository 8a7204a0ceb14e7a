#include "entry.h"

#include "shared_word.h"

void *entry_section(const struct jitscope_entry *entry, enum jitscope_section_kind kind,
                    size_t *size)
{
    char *end = (char *)entry + entry->size;
    for (char *next = (char *)(entry + 1); next < end;) {
        struct jitscope_section section;
        memcpy(&section, next, sizeof section);
        next += sizeof section;
        if (section.kind == kind) {
            if (size)
                *size = section.size;
            return next;
        }
        next += entry_padded(section.size);
    }
    if (size)
        *size = 0;
    return NULL;
}

const struct eh_frame_record *entry_find_fde(const struct jitscope_entry *entry, uint64_t address)
{
    const struct eh_frame_record *first = entry_eh_frame(entry);
    if (!first)
        return NULL;
    const struct eh_frame_record *fde = eh_frame_next(first);
    if (address - fde->start < fde->size)
        return fde;

    size_t size;
    const struct jitscope_stored_fde *index =
        entry_section(entry, JITSCOPE_SECTION_FDE_INDEX, &size);
    if (!index)
        return NULL;
    for (size_t count = size / sizeof *index; count > 1; count -= count / 2) {
        if (index[count / 2].code_offset <= address - entry->address)
            index += count / 2;
    }
    fde = (const void *)((const char *)first + index->fde_offset);
    return address - fde->start < fde->size ? fde : NULL;
}

void entry_move(struct jitscope_entry *entry, uint64_t address)
{
    struct eh_frame_record *record = entry_eh_frame(entry);
    for (; record && record->length; record = eh_frame_next(record)) {
        if (record->cie_distance)
            SHARED_STORE(record->start, record->start - entry->address + address);
    }
    SHARED_STORE(entry->address, address);
}
