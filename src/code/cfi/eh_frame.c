#include "code/cfi/eh_frame.h"

#include <dwarf.h>

#include "base/binary/bytes.h"
#include "base/binary/call_frame.h"
#include "base/containers/search.h"

enum {
    INDEX_ROW_SIZE = 8
};

/* A CIE or an FDE. */
struct record {
    bool is_empty, is_common;
    uint64_t common_offset; /* of an FDE */
    struct cursor body;
};

static uint64_t offset_of(struct eh_section section, const struct cursor *cursor)
{
    return (uintptr_t)cursor->next - (uintptr_t)section.bytes.next;
}

static uint64_t read_pointer(struct eh_section section, struct cursor *cursor, uint8_t encoding)
{
    return eh_read_pointer(cursor, encoding, section.address + offset_of(section, cursor));
}

static struct record read_record(struct eh_section section, struct cursor *rest)
{
    uint64_t length = cursor_u32(rest);
    bool is_wide = length == UINT32_MAX;
    if (is_wide)
        length = cursor_u64(rest);
    uint64_t id_offset = offset_of(section, rest);
    struct cursor body = cursor_slice(rest, length);
    uint64_t id = cursor_unsigned(&body, is_wide ? 8 : 4);
    uint64_t common_id = !section.is_debug_frame ? 0 : is_wide ? UINT64_MAX : UINT32_MAX;
    return (struct record){.is_empty = length == 0 && !rest->failed,
                           .is_common = id == common_id && !body.failed,
                           .common_offset = section.is_debug_frame ? id : id_offset - id,
                           .body = body};
}

static struct record record_at(struct eh_section section, uint64_t offset)
{
    struct cursor rest = section.bytes;
    cursor_bytes(&rest, offset);
    return read_record(section, &rest);
}

static bool read_augmentation(struct eh_section section, const char *letters, struct cursor data,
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

static bool read_common(struct eh_section section, struct cursor body, struct eh_common *common)
{
    *common = (struct eh_common){.table_encoding = DW_EH_PE_omit};
    uint8_t version = cursor_u8(&body);
    const char *letters = cursor_string(&body);
    if (version == 4 && cursor_u16(&body) != 8) /* the sizes of an address and of a segment */
        return false;
    common->code_alignment = cursor_uleb(&body);
    common->data_alignment = cursor_sleb(&body);
    common->return_column = version == 1 ? cursor_u8(&body) : cursor_uleb(&body);
    common->has_augmentation = *letters == 'z';
    bool is_known = common->has_augmentation
                        ? read_augmentation(section, letters + 1,
                                            cursor_slice(&body, cursor_uleb(&body)), common)
                        : !*letters;
    common->program = body;
    return is_known && !body.failed && version <= 4 && common->code_alignment > 0;
}

static bool read_entry(struct eh_section section, struct cursor body, struct eh_entry *entry)
{
    const struct eh_common *common = entry->common;
    entry->start = read_pointer(section, &body, common->address_encoding);
    entry->end = entry->start + eh_read_number(&body, common->address_encoding);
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

static void add_record(struct eh_frame *frame, struct eh_section section, uint64_t offset,
                       struct record record)
{
    if (record.is_common) {
        struct eh_common common;
        if (read_common(section, record.body, &common))
            g_hash_table_insert(frame->commons, (void *)offset, g_memdup2(&common, sizeof common));
        return;
    }
    struct eh_entry entry = {.common =
                                 g_hash_table_lookup(frame->commons, (void *)record.common_offset)};
    if (!entry.common || !read_entry(section, record.body, &entry))
        frame->unreadable++;
    else if (entry.start && entry.start < entry.end) /* else a linker has voided it */
        g_array_append_val(frame->entries, entry);
}

struct eh_frame *eh_frame_parse(struct eh_section section)
{
    struct eh_frame *frame = g_new0(struct eh_frame, 1);
    frame->entries = g_array_new(false, false, sizeof(struct eh_entry));
    frame->commons = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    frame->unreadable = section.bytes.failed;
    for (struct cursor rest = section.bytes; cursor_left(&rest) >= 4;) {
        uint64_t offset = offset_of(section, &rest);
        struct record record = read_record(section, &rest);
        if (!record.is_empty)
            add_record(frame, section, offset, record);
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

const struct eh_entry *eh_frame_find(const struct eh_frame *frame, uint64_t address)
{
    const struct eh_entry *all = (const struct eh_entry *)frame->entries->data;
    size_t count = SEARCH_COUNT(frame->entries->len, i, all[i].start <= address);
    return count > 0 && address < all[count - 1].end ? &all[count - 1] : NULL;
}

bool eh_frame_read_entry(struct eh_section section, uint64_t address, struct eh_common *common,
                         struct eh_entry *entry)
{
    struct record own = record_at(section, address - section.address);
    struct record shared = record_at(section, own.common_offset);
    *entry = (struct eh_entry){.common = common};
    return !own.is_common && shared.is_common && read_common(section, shared.body, common) &&
           read_entry(section, own.body, entry);
}

void eh_common_put_head(GByteArray *bytes, const struct eh_common *common, const char *letters)
{
    bytes_put_unsigned(bytes, 0, 8);
    bytes_put_unsigned(bytes, 1, 1);
    g_byte_array_append(bytes, (const uint8_t *)letters, strlen(letters) + 1);
    bytes_put_uleb(bytes, common->code_alignment);
    bytes_put_sleb(bytes, common->data_alignment);
    bytes_put_unsigned(bytes, common->return_column, 1);
}

struct eh_index eh_index_read(struct eh_section section)
{
    struct cursor rest = section.bytes;
    uint8_t version = cursor_u8(&rest), frames_encoding = cursor_u8(&rest);
    uint8_t count_encoding = cursor_u8(&rest), row_encoding = cursor_u8(&rest);
    struct eh_index index = {.address = section.address, .rows = cursor_over(NULL, 0)};
    index.frames_address = read_pointer(section, &rest, frames_encoding);
    uint64_t count = eh_read_number(&rest, count_encoding);
    if (version == 1 && row_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
        count <= cursor_left(&rest) / INDEX_ROW_SIZE)
        index.rows = cursor_slice(&rest, count * INDEX_ROW_SIZE);
    return index;
}

/* A row has two: that of the code, and that of its entry. */
static uint64_t index_address(const struct eh_index *index, size_t row, size_t column)
{
    int32_t distance;
    memcpy(&distance, index->rows.next + row * INDEX_ROW_SIZE + column * sizeof distance,
           sizeof distance);
    return index->address + distance;
}

uint64_t eh_index_search(const struct eh_index *index, uint64_t address)
{
    size_t count = SEARCH_COUNT(cursor_left(&index->rows) / INDEX_ROW_SIZE, i,
                                index_address(index, i, 0) <= address);
    return count > 0 ? index_address(index, count - 1, 1) : 0;
}
