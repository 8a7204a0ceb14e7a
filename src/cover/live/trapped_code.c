/* Traps for generated code: one in each block, on an instruction that its runtime never reads. */
#include "cover/live/trapped_module.h"

#include "base/containers/each.h"
#include "runtime/pins.h"

enum byte_use {
    BYTE_PINNED = 1 << 0,
    BYTE_MAY_CHANGE = 1 << 1, /* a linker may still have to fill it in */
    BYTE_IS_ENTRY = 1 << 2,
};

struct splitter {
    struct trapped_module *module;
    const struct disasm *disasm;
    const uint8_t *uses;
    GArray *blocks, *traps;
    uint32_t *predecessors; /* how many, by block of the disassembly */
    uint32_t *first_values; /* likewise: the value that says it was entered */
    uint32_t *last_blocks;  /* likewise: the last of ours that it was cut into */
};

static uint8_t *find_uses(const struct pins *pins)
{
    uint8_t *uses = g_malloc0(g_bytes_get_size(pins->bytes) + 1);
    FOR_EACH_IN (pins->list, struct pin, pin) {
        /* What is fixed for the sake of a C unwinder may hold a trap, which moves nothing. */
        bool is_pinned =
            pin_holds_bytes(pin) && !(pin->kind == PIN_FIXED && pins->keeps_callee_saved);
        uses[pin->offset] |= pin->kind == PIN_ENTRY ? BYTE_IS_ENTRY : 0;
        for (uint32_t i = 0; i < pin->size; i++)
            uses[pin->offset + i] |=
                is_pinned || (pin->kind == PIN_SYMBOL && !pins->keeps_callee_saved) ? BYTE_PINNED
                : pin->kind == PIN_SYMBOL ? BYTE_MAY_CHANGE
                                          : 0;
    }
    return uses;
}

/* Returns the trap's counter, or 0 if the instruction can have none. */
static uint32_t try_trap(const struct splitter *splitter, const struct disasm_item *item)
{
    const struct instruction_mover *mover = arch_host()->mover;
    const uint8_t *bytes = splitter->disasm->bytes + item->offset;
    size_t steady = 0;
    while (steady < item->size && !(splitter->uses[item->offset + steady] & ~BYTE_IS_ENTRY))
        steady++;
    bool is_pinned = steady < item->size && splitter->uses[item->offset + steady] & BYTE_PINNED;
    if (is_pinned || steady < mover->trap_size || memcmp(bytes, mover->trap, mover->trap_size) == 0)
        return 0;
    return trapped_module_add_trap(splitter->module, splitter->traps, item->instruction.address,
                                   bytes, steady);
}

/* One that can have no trap ran with the block before it, if that alone runs straight into it. */
static void add_block(const struct splitter *splitter, struct map_block block)
{
    const struct disasm *disasm = splitter->disasm;
    const struct disasm_item *first =
        disasm_item(disasm, disasm_item_at(disasm, disasm->address + block.offset));
    const struct map_block *before =
        splitter->blocks->len
            ? &g_array_index(splitter->blocks, struct map_block, splitter->blocks->len - 1)
            : NULL;
    if (!block.value && before && before->offset + before->size == block.offset &&
        first[-1].instruction.flow == FLOW_NEXT &&
        (first[-1].block == first->block || splitter->predecessors[first->block] == 1))
        block.value = before->value;
    g_array_append_val(splitter->blocks, block);
}

/* A call ends one of our blocks, as it may not return, unless that block has had no trap yet. */
static void split_block(const struct splitter *splitter, uint32_t index)
{
    const struct disasm_block *whole = disasm_block(splitter->disasm, index);
    struct map_block block = {0};
    size_t first = splitter->blocks->len;
    for (uint32_t i = 0; i < whole->item_count; i++) {
        const struct disasm_item *item = disasm_item(splitter->disasm, whole->first_item + i);
        const struct instruction *instruction = &item->instruction;
        bool is_filler = instruction->flags & INSTRUCTION_NOP || instruction->flow == FLOW_TRAP;
        if (!block.size && is_filler)
            continue;
        if (!block.size)
            block.offset = item->offset;
        block.size += item->size;
        block.is_branch = instruction->flow == FLOW_BRANCH;
        if (!block.value && !is_filler)
            block.value = try_trap(splitter, item);
        if (i + 1 == whole->item_count || (instruction->flow == FLOW_CALL && block.value) ||
            splitter->uses[item->offset + item->size] & BYTE_IS_ENTRY) {
            add_block(splitter, block);
            block = (struct map_block){0};
        }
    }
    bool has_any = splitter->blocks->len > first;
    splitter->first_values[index] =
        has_any ? g_array_index(splitter->blocks, struct map_block, first).value : 0;
    splitter->last_blocks[index] = has_any ? splitter->blocks->len - 1 : DISASM_NONE;
}

static uint32_t way_to(const struct splitter *splitter, uint32_t item_index)
{
    const struct disasm_item *item = item_index < splitter->disasm->items->len
                                         ? disasm_item(splitter->disasm, item_index)
                                         : NULL;
    if (!item || item->block == DISASM_NONE)
        return 0;
    bool is_only_way = splitter->predecessors[item->block] == 1 && item->offset > 0 &&
                       !(splitter->uses[item->offset] & BYTE_IS_ENTRY);
    return 2 * splitter->first_values[item->block] + (is_only_way ? 0 : COVERAGE_AT_MOST);
}

static void describe_branches(const struct splitter *splitter)
{
    const struct disasm *disasm = splitter->disasm;
    for (uint32_t i = 0; i < disasm->blocks->len; i++) {
        if (splitter->last_blocks[i] == DISASM_NONE)
            continue;
        struct map_block *block =
            &g_array_index(splitter->blocks, struct map_block, splitter->last_blocks[i]);
        uint32_t last =
            disasm_block(disasm, i)->first_item + disasm_block(disasm, i)->item_count - 1;
        block->taken = way_to(splitter, disasm_item(disasm, last)->target);
        block->not_taken = way_to(splitter, last + 1);
    }
}

static void split_code(struct splitter splitter, const struct pins *pins)
{
    AUTO(disasm) disasm = pins_disassemble(pins);
    g_autofree uint8_t *uses = find_uses(pins);
    g_autofree uint32_t *first_values = g_new0(uint32_t, disasm->blocks->len + 1);
    g_autofree uint32_t *last_blocks = g_new0(uint32_t, disasm->blocks->len + 1);
    g_autofree uint32_t *predecessors = g_new0(uint32_t, disasm->blocks->len + 1);
    FOR_EACH_IN (disasm->successors, uint32_t, successor)
        predecessors[*successor]++;
    splitter.predecessors = predecessors;
    splitter.disasm = disasm;
    splitter.uses = uses;
    splitter.first_values = first_values;
    splitter.last_blocks = last_blocks;
    for (uint32_t i = 0; i < disasm->blocks->len; i++)
        split_block(&splitter, i);
    describe_branches(&splitter);
}

static const char *why_not(const struct pins *pins)
{
    /* A runtime retires code by writing over its start, after which it cannot be decoded. */
    if (pins->is_superseded)
        return "its runtime had already replaced it";
    return pins->may_move ? "its runtime moves code, and would take the traps along"
                          : g_intern_string(pins->refusal);
}

GArray *trapped_module_add_code(struct trapped_module *module, struct runtime_process *process,
                                struct code *code, bool is_late)
{
    GArray *traps = g_array_new(false, false, sizeof(struct trap));
    struct map_function function = {.code = image_retain(code),
                                    .flags = is_late ? COVERAGE_FUNCTION_LATE : 0,
                                    .blocks = g_array_new(false, false, sizeof(struct map_block))};
    code_complete(code, target_memory(&process->target));
    if (!code->bytes) {
        function.skipped = "it was gone before it could be read";
    } else {
        AUTO(pins) pins = pins_find(process, arch_host(), code, code->bytes);
        function.skipped = why_not(pins);
        if (!function.skipped)
            split_code((struct splitter){module, .blocks = function.blocks, .traps = traps}, pins);
    }
    module->base = MIN(module->base, code->address);
    g_array_append_val(module->functions, function);
    return traps;
}
