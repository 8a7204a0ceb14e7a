/*
 * A relocation is 16 bits: its type, its format, and its distance from the last. One that has data
 * follows a prefix, which holds either a small number or the count of 16-bit words after it.
 */
#include "runtime/hotspot/code/relocations.h"

#include "arch/instruction.h"
#include "base/binary/bytes.h"

/* Steps over a prefix's data, and returns the first number in it. */
static uint32_t read_data(struct cursor *stream, unsigned prefix, unsigned bits)
{
    unsigned is_count = 1U << (bits - 1);
    if (!(prefix & is_count))
        return prefix;
    unsigned count = prefix - is_count;
    struct cursor data = cursor_slice(stream, count * sizeof(uint16_t));
    uint32_t first = cursor_u16(&data);
    return count <= 2 ? first : first << 16 | cursor_u16(&data);
}

GArray *hotspot_relocations_read(const struct hotspot_vm *vm, const struct hotspot_frames *frames,
                                 const struct hotspot_header *header)
{
    const unsigned low_bits = vm->version >= 21 ? 11 : 12;
    const unsigned distance_bits = low_bits - frames->relocation_format_bits(vm->version);
    GArray *relocations = g_array_new(false, false, sizeof(struct hotspot_relocation));
    g_autoptr(GBytes) bytes = hotspot_copy_extent(vm, header->relocations);
    struct cursor stream = cursor_of(bytes);

    struct hotspot_relocation next = {.address = header->content};
    while (cursor_left(&stream) > 0) {
        unsigned word = cursor_u16(&stream), low = word % (1U << low_bits);
        next.type = word >> low_bits;
        if (next.type == HOTSPOT_RELOCATION_PREFIX) {
            next.index = read_data(&stream, low, low_bits);
            continue;
        }
        next.address += low % (1U << distance_bits) * frames->arch->instruction_set->alignment;
        next.format = low >> distance_bits;
        if (next.type != HOTSPOT_RELOCATION_NONE && next.address < header->code.end)
            g_array_append_val(relocations, next);
        next.index = 0;
    }
    return relocations;
}

GArray *hotspot_null_checks_read(const struct hotspot_vm *vm, const struct hotspot_header *header)
{
    GArray *checks = g_array_new(false, false, sizeof(struct hotspot_null_check));
    g_autoptr(GBytes) bytes = hotspot_copy_extent(vm, header->null_checks);
    struct cursor table = cursor_of(bytes);
    for (uint32_t left = cursor_u32(&table); left > 0 && !table.failed; left--) {
        struct hotspot_null_check check;
        check.instruction = cursor_u32(&table);
        check.handler = cursor_u32(&table);
        if (!table.failed && check.instruction < header->code.end - header->code.start)
            g_array_append_val(checks, check);
    }
    return checks;
}
