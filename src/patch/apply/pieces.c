#include "patch/apply/pieces.h"

#include <string.h>

#include "arch/editing.h"
#include "base/containers/each.h"
#include "base/containers/search.h"

static int compare_ranges(const void *a, const void *b)
{
    const struct disasm_range *left = a, *right = b;
    return COMPARE(left->offset, right->offset);
}

static uint32_t next_instruction(const uint8_t *code, uint32_t offset, uint32_t end)
{
    const struct instruction_set *set = arch_host()->instruction_set;
    struct instruction instruction;
    bool is_valid = set->decode(code + offset, end - offset, 0, &instruction);
    return MIN(end, offset + (is_valid ? instruction.length : set->alignment));
}

/* A branch may lead wherever both versions start an instruction. Each piece must hold a jump. */
static void cut(GArray *pieces, const uint8_t *live, const uint8_t *wanted, uint32_t start,
                uint32_t end)
{
    size_t least = arch_editing(arch_host())->self_jump_size;
    for (uint32_t old = start, new = start; start < end;) {
        if (old <= new)
            old = next_instruction(live, old, end);
        else
            new = next_instruction(wanted, new, end);
        if (old != new || (old < end && (old - start < least || end - old < least)))
            continue;
        if (memcmp(live + start, wanted + start, old - start) != 0)
            g_array_append_val(pieces, ((struct disasm_range){start, old - start}));
        start = old;
    }
}

GArray *pieces_find(const struct edit_record *outgoing, const struct edit_record *incoming,
                    const uint8_t *live, const uint8_t *wanted)
{
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(struct disasm_range));
    if (outgoing)
        g_array_append_vals(changes, outgoing->changes->data, outgoing->changes->len);
    if (incoming)
        g_array_append_vals(changes, incoming->changes->data, incoming->changes->len);
    g_array_sort(changes, compare_ranges);

    GArray *pieces = g_array_new(false, false, sizeof(struct disasm_range));
    uint32_t start = 0, end = 0;
    FOR_EACH_IN (changes, struct disasm_range, change) {
        if (change->offset >= end) {
            cut(pieces, live, wanted, start, end);
            start = change->offset;
        }
        end = MAX(end, change->offset + change->size);
    }
    cut(pieces, live, wanted, start, end);
    return pieces;
}
