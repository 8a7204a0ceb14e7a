#include "code/eh_frame.h"

#include <dwarf.h>

#include "base/each.h"
#include "base/search.h"

enum {
    MOST_REGISTERS = 256
};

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

/* In the order of the section, and with the entries that a linker has voided. */
static struct eh_frame *read_all(const uint8_t *bytes, size_t size, uint64_t address)
{
    struct eh_frame *frame = g_new0(struct eh_frame, 1);
    frame->entries = g_array_new(false, false, sizeof(struct eh_entry));
    frame->commons = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct section section = {bytes, address};
    for (struct cursor rest = cursor_over(bytes, size); cursor_left(&rest) >= 4;) {
        size_t offset = size - cursor_left(&rest);
        struct cursor body = cursor_slice(&rest, cursor_u32(&rest));
        frame->is_cut = rest.failed;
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
        else
            g_array_append_val(frame->entries, entry);
    }
    return frame;
}

struct eh_frame *eh_frame_parse(const uint8_t *bytes, size_t size, uint64_t address)
{
    struct eh_frame *frame = read_all(bytes, size, address);
    size_t kept = 0;
    FOR_EACH_IN (frame->entries, struct eh_entry, entry)
        if (entry->start && entry->start < entry->end)
            g_array_index(frame->entries, struct eh_entry, kept++) = *entry;
    g_array_sort(g_array_set_size(frame->entries, kept), compare_entries);
    return frame;
}

void eh_frame_destroy(struct eh_frame *frame)
{
    g_array_unref(frame->entries);
    g_hash_table_unref(frame->commons);
    g_free(frame);
}

/* A letter for each: a register, a LEB128, a block, an address, or a size in bytes. */
static const char *operands_of(uint8_t opcode)
{
    static const char *const operands[DW_CFA_advance_loc] = {
        [DW_CFA_set_loc] = "a",
        [DW_CFA_advance_loc1] = "1",
        [DW_CFA_advance_loc2] = "2",
        [DW_CFA_advance_loc4] = "4",
        [DW_CFA_offset_extended] = "rl",
        [DW_CFA_restore_extended] = "r",
        [DW_CFA_undefined] = "r",
        [DW_CFA_same_value] = "r",
        [DW_CFA_register] = "rr",
        [DW_CFA_def_cfa] = "rl",
        [DW_CFA_def_cfa_register] = "r",
        [DW_CFA_def_cfa_offset] = "l",
        [DW_CFA_def_cfa_expression] = "b",
        [DW_CFA_expression] = "rb",
        [DW_CFA_offset_extended_sf] = "rl",
        [DW_CFA_def_cfa_sf] = "rl",
        [DW_CFA_def_cfa_offset_sf] = "l",
        [DW_CFA_val_offset] = "rl",
        [DW_CFA_val_offset_sf] = "rl",
        [DW_CFA_val_expression] = "rb",
        [DW_CFA_MIPS_advance_loc8] = "8",
        [DW_CFA_GNU_args_size] = "l",
        [DW_CFA_GNU_negative_offset_extended] = "rl",
    };
    if (opcode < G_N_ELEMENTS(operands))
        return operands[opcode] ?: "";
    return (opcode & 0xc0) == DW_CFA_offset ? "l" : "";
}

static bool is_program_sound(struct cursor program, const struct eh_common *common)
{
    while (cursor_left(&program)) {
        for (const char *operand = operands_of(cursor_u8(&program)); *operand; operand++) {
            if (*operand == 'a')
                read_number(&program, common->address_encoding);
            else if (*operand == 'b')
                cursor_bytes(&program, cursor_uleb(&program));
            else if (g_ascii_isdigit(*operand))
                cursor_bytes(&program, *operand - '0');
            else if (cursor_uleb(&program) >= MOST_REGISTERS && *operand == 'r')
                return false;
        }
    }
    return !program.failed;
}

bool eh_frame_is_sound(const uint8_t *bytes, size_t size, uint64_t address)
{
    AUTO(eh_frame) frame = read_all(bytes, size, address);
    FOR_EACH_IN (frame->entries, struct eh_entry, entry)
        if (!is_program_sound(entry->common->program, entry->common) ||
            !is_program_sound(entry->program, entry->common))
            return false;
    return frame->unreadable == frame->is_cut;
}
