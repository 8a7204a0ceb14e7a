#include "disasm/disasm.h"

#include "base/binary/cursor.h"
#include "base/containers/search.h"
#include "disasm/passes.h"

/* Linux maps nothing below this, by default. */
#define LOWEST_ADDRESS 0x10000

bool disasm_may_be_address(const struct instruction_operand *operand)
{
    if (operand->kind == OPERAND_PAGE)
        return false;
    return operand->is_relative ||
           (operand->value >= LOWEST_ADDRESS && operand->size >= 4 && (int64_t)operand->value > 0);
}

bool disasm_refers_inside(const struct disasm *disasm, const struct instruction_operand *operand)
{
    return operand->value - disasm->address < disasm->size && disasm_may_be_address(operand);
}

uint64_t disasm_entry_target(const struct disasm *disasm, const struct disasm_item *entry)
{
    struct cursor cursor = cursor_over(disasm->bytes + entry->offset, entry->size);
    if (entry->kind == DISASM_ADDRESS)
        return cursor_u64(&cursor);
    return disasm->address + entry->table + (int32_t)cursor_u32(&cursor);
}

uint32_t disasm_item_at(const struct disasm *disasm, uint64_t address)
{
    uint64_t offset = address - disasm->address;
    if (offset >= disasm->size)
        return DISASM_NONE;
    return SEARCH_COUNT(disasm->items->len, i, disasm_item(disasm, i)->offset <= offset) - 1;
}

static uint32_t refer_to(struct disasm *disasm, uint64_t address)
{
    uint32_t index = disasm_item_at(disasm, address);
    disasm_item(disasm, index)->label = 1;
    return index;
}

static void link_item(struct disasm *disasm, struct disasm_item *item)
{
    if (item->kind == DISASM_ADDRESS || item->kind == DISASM_OFFSET)
        item->target = refer_to(disasm, disasm_entry_target(disasm, item));
    for (size_t i = 0; i < item->instruction.operand_count; i++) {
        const struct instruction_operand *operand = &item->instruction.operands[i];
        if (!disasm_refers_inside(disasm, operand))
            continue;
        uint32_t index = refer_to(disasm, operand->value);
        if (operand->kind == OPERAND_TARGET && item->instruction.flow != FLOW_CALL)
            item->target = index;
    }
}

static void place_labels(struct disasm *disasm)
{
    for (size_t i = 0; i < disasm->items->len; i++)
        link_item(disasm, disasm_item(disasm, i));
    uint32_t count = 0;
    for (size_t i = 0; i < disasm->items->len; i++)
        if (disasm_item(disasm, i)->label)
            disasm_item(disasm, i)->label = ++count;
}

struct disasm *disasm_create(const struct disasm_input *input)
{
    struct disasm *disasm = g_new(struct disasm, 1);
    *disasm = (struct disasm){
        .set = input->set,
        .bytes = input->bytes,
        .size = input->size,
        .address = input->address,
        .items = g_array_new(false, false, sizeof(struct disasm_item)),
        .blocks = g_array_new(false, false, sizeof(struct disasm_block)),
        .loops = g_array_new(false, false, sizeof(struct disasm_loop)),
        .successors = g_array_new(false, false, sizeof(uint32_t)),
        .rare_texts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    if (disasm->size == 0)
        return disasm;
    disasm_find_items(disasm, input);
    place_labels(disasm);
    disasm_find_blocks(disasm);
    disasm_find_loops(disasm);
    return disasm;
}

void disasm_destroy(struct disasm *disasm)
{
    if (!disasm)
        return;
    g_array_unref(disasm->items);
    g_array_unref(disasm->blocks);
    g_array_unref(disasm->loops);
    g_array_unref(disasm->successors);
    g_hash_table_unref(disasm->rare_texts);
    g_free(disasm);
}
