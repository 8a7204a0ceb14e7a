/* Basic blocks and the edges between them. */
#include "disasm/passes.h"

static bool ends_block(const struct disasm_item *item)
{
    return item->kind != DISASM_INSTRUCTION ||
           (item->instruction.flow != FLOW_NEXT && item->instruction.flow != FLOW_CALL);
}

static void split_into_blocks(struct disasm *disasm)
{
    for (uint32_t i = 0; i < disasm->items->len; i++) {
        struct disasm_item *item = disasm_item(disasm, i);
        if (item->kind != DISASM_INSTRUCTION)
            continue;
        if (i == 0 || item->label || ends_block(item - 1)) {
            struct disasm_block block = {.first_item = i, .loop = DISASM_NONE};
            g_array_append_val(disasm->blocks, block);
        }
        item->block = disasm->blocks->len - 1;
        disasm_block(disasm, item->block)->item_count++;
    }
}

static void add_successor(struct disasm *disasm, struct disasm_block *block, uint32_t item)
{
    if (item >= disasm->items->len || disasm_item(disasm, item)->block == DISASM_NONE)
        return;
    g_array_append_val(disasm->successors, disasm_item(disasm, item)->block);
    block->successor_count++;
}

static bool is_entry_of(const struct disasm_item *item, uint32_t table)
{
    return (item->kind == DISASM_ADDRESS || item->kind == DISASM_OFFSET) && item->table == table;
}

/* The first entry of the last table that the block refers to, or else `table`. */
static uint32_t table_used(const struct disasm *disasm, const struct disasm_block *block,
                           uint32_t table)
{
    for (uint32_t i = block->first_item; i < block->first_item + block->item_count; i++) {
        const struct instruction *instruction = &disasm_item(disasm, i)->instruction;
        for (size_t j = 0; j < instruction->operand_count; j++) {
            const struct instruction_operand *operand = &instruction->operands[j];
            if (!disasm_refers_inside(disasm, operand))
                continue;
            uint32_t index = disasm_item_at(disasm, operand->value);
            if (is_entry_of(disasm_item(disasm, index), operand->value - disasm->address))
                table = index;
        }
    }
    return table;
}

static void add_table_successors(struct disasm *disasm, struct disasm_block *block, uint32_t first)
{
    for (uint32_t i = first; i < disasm->items->len; i++) {
        if (!is_entry_of(disasm_item(disasm, i), disasm_item(disasm, first)->offset))
            return;
        add_successor(disasm, block, disasm_item(disasm, i)->target);
    }
}

void disasm_find_blocks(struct disasm *disasm)
{
    /* Many jumps through one long table would make a quadratic number of edges. */
    const size_t edge_limit = 16 * (size_t)disasm->items->len;
    split_into_blocks(disasm);
    /* A table belongs to the next indirect jump: its address may be loaded ahead of a loop. */
    uint32_t table = DISASM_NONE;
    for (uint32_t i = 0; i < disasm->blocks->len; i++) {
        struct disasm_block *block = disasm_block(disasm, i);
        uint32_t next = block->first_item + block->item_count;
        const struct disasm_item *last = disasm_item(disasm, next - 1);
        block->first_successor = disasm->successors->len;
        if (instruction_falls_through(&last->instruction))
            add_successor(disasm, block, next);
        add_successor(disasm, block, last->target);

        table = table_used(disasm, block, table);
        block->has_unknown_successors = last->instruction.flow == FLOW_JUMP &&
                                        !instruction_operand(&last->instruction, OPERAND_TARGET);
        if (block->has_unknown_successors && disasm->successors->len < edge_limit) {
            add_table_successors(disasm, block, table);
            table = DISASM_NONE;
        }
    }
}
