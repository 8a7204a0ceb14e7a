#include "patch/plan/loops.h"

#include "base/containers/each.h"

/* Loops are numbered from 1 here, so DISASM_NONE becomes 0. */
static uint32_t loop_at(const struct disasm *disasm, uint32_t offset)
{
    uint32_t item = disasm_item_at(disasm, disasm->address + offset);
    uint32_t block = item == DISASM_NONE ? item : disasm_item(disasm, item)->block;
    return block == DISASM_NONE ? 0 : disasm_block(disasm, block)->loop + 1;
}

static uint32_t parent_of(const struct disasm *disasm, uint32_t loop)
{
    return disasm_loop(disasm, loop - 1)->parent + 1;
}

/* Parents have higher numbers. */
static uint32_t common_loop(const struct disasm *disasm, uint32_t left, uint32_t right)
{
    while (left && right && left != right) {
        if (left < right)
            left = parent_of(disasm, left);
        else
            right = parent_of(disasm, right);
    }
    return left == right ? left : 0;
}

static uint32_t header_offset(const struct disasm *disasm, uint32_t loop)
{
    const struct disasm_block *header = disasm_block(disasm, disasm_loop(disasm, loop - 1)->header);
    return disasm_item(disasm, header->first_item)->offset;
}

/* A new line is in a loop if the old ones on both sides are. An alignment goes with what follows.
 */
static void mark_innermost(GArray *rows, const struct disasm *disasm)
{
    uint32_t previous = 0;
    FOR_EACH_IN (rows, struct row, row) {
        uint32_t next = loop_at(disasm, row->offset);
        if (row->original)
            previous = next;
        row->loop =
            !row->original && row->edited->boundary ? next : common_loop(disasm, previous, next);
    }
}

void loops_mark_rows(GArray *rows, const struct pins *pins)
{
    AUTO(disasm) disasm = pins_disassemble(pins);
    mark_innermost(rows, disasm);
    g_autofree bool *has_pin = g_new0(bool, disasm->loops->len + 1);
    FOR_EACH_IN (rows, struct row, row)
        for (uint32_t loop = row->loop; loop; loop = parent_of(disasm, loop))
            has_pin[loop] |=
                row->is_fixed || (row->entry && row->offset != header_offset(disasm, loop));
    FOR_EACH_IN (rows, struct row, row)
        for (uint32_t loop = row->loop; loop && !has_pin[loop]; loop = parent_of(disasm, loop))
            row->free_loop = loop;
}
