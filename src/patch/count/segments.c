#include "patch/count/segments.h"

#include "arch/mover.h"
#include "base/containers/each.h"

struct mark {
    bool stays, is_entry, may_leave, has_gateway;
};

size_t segments_jump_size(void)
{
    uint8_t code[MOVER_MAX_SIZE];
    return arch_host()->mover->jump((struct placement){.reach = REACH_NEAR}, code);
}

static void mark_pin(const struct disasm *disasm, const struct pin *pin, struct mark *marks)
{
    uint32_t first = disasm_item_at(disasm, disasm->address + pin->offset);
    const struct disasm_item *item = disasm_item(disasm, first);
    marks[first].is_entry |= pin->kind == PIN_ENTRY;
    marks[first].stays |= pin->kind == PIN_ENTRY && item->offset != pin->offset;
    /* An access that is pinned by itself is one that the runtime expects to fault. */
    marks[first].may_leave |=
        pin->kind == PIN_FIXED && pin->size <= item->size &&
        item->instruction.flags & (INSTRUCTION_READS_MEMORY | INSTRUCTION_WRITES_MEMORY);
    for (uint32_t i = first; pin_holds_bytes(pin) && i < disasm->items->len &&
                             disasm_item(disasm, i)->offset < pin->offset + pin->size;
         i++)
        marks[i].stays = true;
}

static void mark_items(const struct disasm *disasm, struct mark *marks)
{
    bool is_exclusive = false;
    for (uint32_t i = 0; i < disasm->items->len; i++) {
        const struct disasm_item *item = disasm_item(disasm, i);
        const struct instruction *step = &item->instruction;
        is_exclusive |= step->flags & INSTRUCTION_BEGINS_EXCLUSIVE;
        /* A runtime knows its traps by their addresses. */
        marks[i].stays |=
            item->kind != DISASM_INSTRUCTION || is_exclusive || step->flow == FLOW_TRAP;
        marks[i].may_leave |= step->flow == FLOW_CALL || step->flags & INSTRUCTION_SYSTEM_CALL;
        is_exclusive &= !(step->flags & INSTRUCTION_ENDS_EXCLUSIVE);
    }
    marks[0].is_entry = true;
}

static bool falls_through(const struct disasm_item *item)
{
    return item->kind == DISASM_INSTRUCTION && instruction_falls_through(&item->instruction);
}

static void find_gateways(const struct disasm *disasm, struct mark *marks)
{
    for (uint32_t i = 0; i < disasm->items->len; i++) {
        const struct disasm_item *item = disasm_item(disasm, i);
        marks[i].has_gateway |= marks[i].is_entry;
        marks[i + 1].has_gateway |= marks[i].stays && falls_through(item);
        if (marks[i].stays && item->target != DISASM_NONE)
            marks[item->target].has_gateway = true;
    }
}

/* Leaves in place what has no room for its gateway. Returns whether there was any. */
static bool keep_short_runs(const struct disasm *disasm, struct mark *marks)
{
    bool has_kept = false;
    for (uint32_t first = 0, end; first < disasm->items->len; first = end) {
        uint32_t room = disasm_item(disasm, first)->size;
        for (end = first + 1;
             end < disasm->items->len && !marks[end].stays && !marks[end].has_gateway; end++)
            room += disasm_item(disasm, end)->size;
        if (marks[first].stays)
            end = first + 1;
        if (marks[first].stays || !marks[first].has_gateway || room >= segments_jump_size())
            continue;
        for (uint32_t i = first; i < end; i++)
            marks[i].stays = true;
        has_kept = true;
    }
    return has_kept;
}

static bool starts_segment(const struct disasm *disasm, const struct mark *marks, uint32_t index)
{
    if (index == 0)
        return true;
    const struct disasm_item *item = disasm_item(disasm, index);
    const struct mark *mark = &marks[index];
    return item->block != item[-1].block || mark->is_entry || mark[-1].may_leave ||
           mark->stays != mark[-1].stays || (mark->has_gateway && !mark->stays);
}

static void cut(struct segments *segments, const struct mark *marks)
{
    const struct disasm *disasm = segments->disasm;
    for (uint32_t i = 0; i < disasm->items->len; i++) {
        segments->of_item[i] = DISASM_NONE;
        if (disasm_item(disasm, i)->kind != DISASM_INSTRUCTION)
            continue;
        struct segment new = {i, .is_copied = !marks[i].stays,
                              .has_gateway = marks[i].has_gateway && !marks[i].stays,
                              .is_entry = marks[i].is_entry};
        if (starts_segment(disasm, marks, i))
            g_array_append_val(segments->list, new);
        segments->of_item[i] = segments->list->len - 1;
        struct segment *last = segments_get(segments, segments->of_item[i]);
        last->item_count++;
        last->may_leave = marks[i].may_leave;
    }
}

static const char *link_segments(const struct segments *segments)
{
    const struct disasm *disasm = segments->disasm;
    FOR_EACH_IN (segments->list, struct segment, segment) {
        const struct disasm_item *last = segment_last(segments, segment);
        uint32_t end = segment->first_item + segment->item_count;
        segment->next =
            falls_through(last) && end < disasm->items->len ? segments->of_item[end] : DISASM_NONE;
        segment->target = DISASM_NONE;
        const struct instruction_operand *operand =
            instruction_operand(&last->instruction, OPERAND_TARGET);
        uint32_t item = operand ? disasm_item_at(disasm, operand->value) : DISASM_NONE;
        if (item == DISASM_NONE || last->instruction.flow == FLOW_CALL)
            continue;
        segment->target = segments->of_item[item];
        if (segment->target == DISASM_NONE ||
            segment_item(segments, segments_get(segments, segment->target), 0)
                    ->instruction.address != operand->value)
            return "it jumps into data, or into the middle of an instruction";
    }
    return NULL;
}

const char *segments_init(struct segments *segments, const struct pins *pins)
{
    struct disasm *disasm = pins_disassemble(pins);
    *segments = (struct segments){pins, disasm, g_array_new(false, false, sizeof(struct segment)),
                                  g_new(uint32_t, disasm->items->len)};
    if (!pins->knows_entries)
        return "it jumps in a way that cannot be listed";
    g_autofree struct mark *marks = g_new0(struct mark, disasm->items->len + 1);
    FOR_EACH_IN (pins->list, struct pin, pin)
        mark_pin(disasm, pin, marks);
    /* A poll on return follows the frame's end, where no handler can be. Its address only names it.
     */
    FOR_EACH_IN (pins->list, struct pin, pin) {
        struct mark *mark = &marks[disasm_item_at(disasm, disasm->address + pin->offset)];
        mark->is_entry &= pin->role != PIN_ROLE_POLL || mark->may_leave;
    }
    mark_items(disasm, marks);
    do
        find_gateways(disasm, marks);
    while (keep_short_runs(disasm, marks));
    cut(segments, marks);
    FOR_EACH_IN (segments->list, struct segment, segment)
        if (segment->has_gateway)
            return link_segments(segments);
    return "it has no room for a jump between its pinned instructions";
}

void segments_clear(struct segments *segments)
{
    g_clear_pointer(&segments->disasm, disasm_destroy);
    g_clear_pointer(&segments->list, g_array_unref);
    g_clear_pointer(&segments->of_item, g_free);
}
