#include "patch/count/probe_plan.h"

#include <math.h>

/* Guesses, and costs against that of a probe that has all it needs. */
#define PASSES_OF_A_LOOP 8.0F
#define SHARE_OF_FORWARD_BRANCH 0.2F
#define COST_OF_SAVING_A_REGISTER 2.0F
#define COST_OF_SAVING_FLAGS 10.0F
#define COST_OF_A_JUMP 1.0F

struct scratch_state probe_plan_scratch(const struct probe_plan *plan, uint64_t address)
{
    const struct segments *segments = &plan->segments;
    const struct disasm *disasm = segments->disasm;
    uint32_t item = disasm_item_at(disasm, address);
    if (item == DISASM_NONE || segments->of_item[item] == DISASM_NONE)
        return (struct scratch_state){0};
    uint32_t offset = address - disasm->address, free_until = offset;
    for (uint32_t i = segments->of_item[item];
         i < segments->list->len && i < segments->of_item[item] + 2 &&
         segments_get(segments, i)->is_copied;
         i++) {
        const struct disasm_item *last = segment_last(segments, segments_get(segments, i));
        free_until = last->offset + last->size;
    }
    struct scratch_state scratch =
        counting_find_scratch(disasm->bytes + offset, disasm->size - offset, free_until - offset);
    scratch.registers &= ~segments->pins->reserved_registers;
    return scratch;
}

static float cost_before(const struct probe_plan *plan, uint64_t address)
{
    struct scratch_state scratch = probe_plan_scratch(plan, address);
    return !scratch.has_flags  ? COST_OF_SAVING_FLAGS
           : scratch.registers ? 1
                               : COST_OF_SAVING_A_REGISTER;
}

static float frequency(const struct probe_plan *plan, uint32_t index)
{
    const struct segments *segments = &plan->segments;
    if (index == DISASM_NONE)
        return SHARE_OF_FORWARD_BRANCH;
    const struct segment *segment = segments_get(segments, index);
    uint32_t loop = disasm_block(segments->disasm, segment_item(segments, segment, 0)->block)->loop;
    uint32_t depth = loop == DISASM_NONE ? 0 : disasm_loop(segments->disasm, loop)->depth;
    return powf(PASSES_OF_A_LOOP, MIN(depth, 16));
}

uint32_t probe_plan_arrival(const struct probe_plan *plan, uint32_t segment)
{
    bool has_gateway =
        segment != DISASM_NONE && segments_get(&plan->segments, segment)->has_gateway;
    return probe_plan_node(segment, has_gateway ? STAGE_GATEWAY : STAGE_START);
}

static void add_edge(struct probe_plan *plan, uint32_t segment, enum way way, uint32_t from,
                     uint32_t to, float cost)
{
    g_array_append_val(plan->flow.edges, ((struct flow_edge){from, to, .cost = cost}));
    plan->entries[segment].edges[way] = plan->flow.edges->len;
}

static void add_body(struct probe_plan *plan, uint32_t index)
{
    const struct segment *segment = segments_get(&plan->segments, index);
    float least = INFINITY;
    for (uint32_t i = 0; segment->is_copied && i < segment->item_count && least > 1; i++) {
        float cost =
            cost_before(plan, segment_item(&plan->segments, segment, i)->instruction.address);
        if (cost < least)
            plan->entries[index].probed_item = i;
        least = MIN(least, cost);
    }
    add_edge(plan, index, WAY_BODY, probe_plan_node(index, STAGE_START),
             segment->may_leave ? FLOW_OUTSIDE : probe_plan_node(index, STAGE_END),
             least * frequency(plan, index));
}

/* The only way out of a segment has its body's count, so it never needs a probe. */
static void add_way_out(struct probe_plan *plan, uint32_t index, enum way way)
{
    const struct segment *segment = segments_get(&plan->segments, index);
    const struct instruction *last = &segment_last(&plan->segments, segment)->instruction;
    const struct instruction_operand *operand = instruction_operand(last, OPERAND_TARGET);
    uint32_t to = way == WAY_NEXT ? segment->next : segment->target;
    float cost = INFINITY;
    if (segment->is_copied && last->flow == FLOW_BRANCH && operand) {
        float taken =
            segment->target <= index ? 1 - SHARE_OF_FORWARD_BRANCH : SHARE_OF_FORWARD_BRANCH;
        cost = MIN(frequency(plan, index), frequency(plan, to)) *
               (way == WAY_NEXT ? (1 - taken) * cost_before(plan, last->address + last->length)
                                : taken * (cost_before(plan, operand->value) + COST_OF_A_JUMP));
    }
    add_edge(
        plan, index, way, segment->may_leave ? FLOW_OUTSIDE : probe_plan_node(index, STAGE_END),
        segment->is_copied ? probe_plan_node(to, STAGE_START) : probe_plan_arrival(plan, to), cost);
}

static void add_edges_of(struct probe_plan *plan, uint32_t index)
{
    const struct segment *segment = segments_get(&plan->segments, index);
    const struct instruction *first = &segment_item(&plan->segments, segment, 0)->instruction;
    const struct instruction *last = &segment_last(&plan->segments, segment)->instruction;
    if (segment->is_entry)
        add_edge(plan, index, WAY_FROM_OUTSIDE, FLOW_OUTSIDE, probe_plan_arrival(plan, index),
                 INFINITY);
    if (segment->has_gateway)
        add_edge(plan, index, WAY_GATEWAY, probe_plan_node(index, STAGE_GATEWAY),
                 probe_plan_node(index, STAGE_START),
                 cost_before(plan, first->address) * frequency(plan, index));
    add_body(plan, index);
    if (instruction_falls_through(last))
        add_way_out(plan, index, WAY_NEXT);
    if (last->flow == FLOW_BRANCH || !instruction_falls_through(last))
        add_way_out(plan, index, WAY_TARGET);
}

const char *probe_plan_init(struct probe_plan *plan, const struct pins *pins)
{
    *plan = (struct probe_plan){.flow.edges = g_array_new(false, false, sizeof(struct flow_edge))};
    const char *obstacle = segments_init(&plan->segments, pins);
    if (obstacle)
        return obstacle;
    uint32_t count = plan->segments.list->len;
    plan->entries = g_new0(struct plan_entry, count);
    plan->flow.node_count = probe_plan_node(count, 0);
    for (uint32_t i = 0; i < count; i++)
        add_edges_of(plan, i);
    flow_choose_counters(&plan->flow);
    return NULL;
}

void probe_plan_clear(struct probe_plan *plan)
{
    segments_clear(&plan->segments);
    g_clear_pointer(&plan->flow.edges, g_array_unref);
    g_clear_pointer(&plan->entries, g_free);
}
