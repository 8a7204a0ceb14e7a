#include "rewrite/eh_frame.h"

#include <dwarf.h>

#include "base/search.h"

static uint64_t read_number(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
        return cursor_uleb(cursor);
    case DW_EH_PE_sleb128:
        return cursor_sleb(cursor);
    case DW_EH_PE_udata2:
        return cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return (int16_t)cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (int32_t)cursor_u32(cursor);
    default:
        return cursor_u64(cursor);
    }
}

uint64_t eh_read_pointer(struct cursor *cursor, uint8_t encoding, uint64_t address)
{
    uint64_t number = read_number(cursor, encoding);
    uint8_t base = encoding & 0x70;
    if (base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel)
        cursor_fail(cursor);
    return number && base == DW_EH_PE_pcrel ? address + number : number;
}

struct section {
    const uint8_t *bytes;
    uint64_t address;
};

static uint64_t read_pointer(struct section section, struct cursor *cursor, uint8_t encoding)
{
    return eh_read_pointer(cursor, encoding, section.address + (cursor->next - section.bytes));
}

static bool read_augmentation(struct section section, const char *letters, struct cursor data,
                              struct eh_common *common)
{
    size_t marks = 0;
    for (; *letters; letters++) {
        if (*letters == 'R') {
            common->address_encoding = cursor_u8(&data);
        } else if (*letters == 'L') {
            common->table_encoding = cursor_u8(&data);
        } else if (*letters == 'P') {
            uint8_t encoding = cursor_u8(&data);
            common->personality = read_pointer(section, &data, encoding);
            common->personality_is_indirect = encoding & DW_EH_PE_indirect;
        } else if (strchr("SBG", *letters) && marks + 1 < sizeof common->marks) {
            common->marks[marks++] = *letters;
        } else {
            return false;
        }
    }
    return !data.failed;
}

static struct eh_common *read_common(struct section section, struct cursor body)
{
    struct eh_common common = {.table_encoding = DW_EH_PE_omit};
    uint8_t version = cursor_u8(&body);
    const char *letters = cursor_string(&body);
    common.code_alignment = cursor_uleb(&body);
    common.data_alignment = cursor_sleb(&body);
    common.return_column = version == 1 ? cursor_u8(&body) : cursor_uleb(&body);
    common.has_augmentation = *letters == 'z';
    bool is_known = common.has_augmentation
                        ? read_augmentation(section, letters + 1,
                                            cursor_slice(&body, cursor_uleb(&body)), &common)
                        : !*letters;
    common.program = body;
    bool is_sound = is_known && !body.failed && version <= 3 && common.code_alignment > 0;
    return is_sound ? g_memdup2(&common, sizeof common) : NULL;
}

static bool read_entry(struct section section, struct cursor body, struct eh_entry *entry)
{
    const struct eh_common *common = entry->common;
    entry->start = read_pointer(section, &body, common->address_encoding);
    entry->end = entry->start + read_number(&body, common->address_encoding);
    struct cursor data = cursor_slice(&body, common->has_augmentation ? cursor_uleb(&body) : 0);
    if (common->table_encoding != DW_EH_PE_omit)
        entry->exception_table = read_pointer(section, &data, common->table_encoding);
    entry->program = body;
    return !body.failed && !data.failed;
}

static int compare_entries(const void *a, const void *b)
{
    const struct eh_entry *left = a, *right = b;
    return COMPARE(left->start, right->start);
}

struct eh_frame *eh_frame_parse(const uint8_t *bytes, size_t size, uint64_t address)
{
    struct eh_frame *frame = g_new0(struct eh_frame, 1);
    frame->entries = g_array_new(false, false, sizeof(struct eh_entry));
    frame->commons = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct section section = {bytes, address};
    for (struct cursor rest = cursor_over(bytes, size); cursor_left(&rest) >= 4;) {
        size_t offset = size - cursor_left(&rest);
        struct cursor body = cursor_slice(&rest, cursor_u32(&rest));
        if (!body.failed && cursor_left(&body) == 0)
            continue;
        uint32_t distance = cursor_u32(&body);
        if (distance == 0 && !body.failed) {
            g_hash_table_insert(frame->commons, (void *)offset, read_common(section, body));
            continue;
        }
        struct eh_entry entry = {
            .common = g_hash_table_lookup(frame->commons, (void *)(offset + 4 - distance))};
        if (!entry.common || !read_entry(section, body, &entry))
            frame->unreadable++;
        else if (entry.start && entry.start < entry.end)
            g_array_append_val(frame->entries, entry);
    }
    g_array_sort(frame->entries, compare_entries);
    return frame;
}

void eh_frame_destroy(struct eh_frame *frame)
{
    g_array_unref(frame->entries);
    g_hash_table_unref(frame->commons);
    g_free(frame);
}
