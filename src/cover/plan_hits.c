/*
 * Hit-or-not. If a block ran, so did the blocks that dominate it. A block therefore needs no probe
 * when all its successors are ones that it dominates, and it calls nothing that might not return.
 */
#include "cover/plan.h"

/* Blocks in depth-first postorder. The root, which stands for OUTSIDE, comes last. */
struct order {
    uint32_t *blocks;
    uint32_t *ranks; /* by block; OUTSIDE if nothing reaches it */
    uint32_t count;
};

static void visit_from(const struct program *program, uint32_t root, struct order *order,
                       GArray *stack)
{
    const uint32_t open = OUTSIDE - 1;
    order->ranks[root] = open;
    for (g_array_append_val(stack, root); stack->len > 0;) {
        uint32_t index = g_array_index(stack, uint32_t, stack->len - 1);
        const struct block *block = program_block(program, index);
        bool is_next_new = block->next != OUTSIDE && order->ranks[block->next] == OUTSIDE;
        uint32_t successor = is_next_new ? block->next : block->target;
        if (successor != OUTSIDE && order->ranks[successor] == OUTSIDE) {
            order->ranks[successor] = open;
            g_array_append_val(stack, successor);
        } else {
            order->ranks[index] = order->count;
            order->blocks[order->count++] = index;
            g_array_set_size(stack, stack->len - 1);
        }
    }
}

/* Takes in that `from` leads to `to`. All are ranks. Returns whether that changed anything. */
static bool meet(uint32_t *dominators, uint32_t from, uint32_t to)
{
    for (uint32_t other = dominators[to]; other != OUTSIDE && other != from;) {
        if (other < from)
            other = dominators[other];
        else
            from = dominators[from];
    }
    bool has_changed = dominators[to] != from;
    dominators[to] = from;
    return has_changed;
}

/* By rank, after Cooper, Harvey and Kennedy. */
static uint32_t *find_dominators(const struct program *program, const struct order *order)
{
    uint32_t *dominators = g_new(uint32_t, order->count + 1);
    for (uint32_t rank = 0; rank < order->count; rank++) {
        const struct block *block = program_block(program, order->blocks[rank]);
        dominators[rank] = block->is_entry || block->is_landing ? order->count : OUTSIDE;
    }
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (uint32_t rank = order->count; rank-- > 0;) {
            const struct block *block = program_block(program, order->blocks[rank]);
            if (block->next != OUTSIDE)
                has_changed |= meet(dominators, rank, order->ranks[block->next]);
            if (block->target != OUTSIDE)
                has_changed |= meet(dominators, rank, order->ranks[block->target]);
        }
    }
    return dominators;
}

static bool follows_from_successors(const struct program *program, const struct order *order,
                                    const uint32_t *dominators, uint32_t index)
{
    const struct block *block = program_block(program, index);
    const struct step *last = program_last_step(program, block);
    uint32_t rank = order->ranks[index];
    if (rank == OUTSIDE || step_calls(last) ||
        (last->flow != FLOW_NEXT && !step_jumps_directly(last)))
        return false;
    /* A function that has begun is seen even if the program is killed in it. */
    if (block->is_entry && block->predecessors > 0)
        return false;
    bool has_next = block->next != OUTSIDE && dominators[order->ranks[block->next]] == rank;
    bool has_target = block->target != OUTSIDE && dominators[order->ranks[block->target]] == rank;
    return (has_next || last->flow == FLOW_JUMP) && (has_target || last->flow == FLOW_NEXT);
}

void plan_hits(struct plan *plan, const struct program *program)
{
    uint32_t count = program->blocks->len;
    g_autofree uint32_t *blocks = g_new(uint32_t, count + 1);
    g_autofree uint32_t *ranks = memset(g_new(uint32_t, count + 1), 0xff, count * sizeof *ranks);
    struct order order = {blocks, ranks, 0};
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i++)
        if (ranks[i] == OUTSIDE &&
            (program_block(program, i)->is_entry || program_block(program, i)->is_landing))
            visit_from(program, i, &order, stack);
    g_autofree uint32_t *dominators = find_dominators(program, &order);

    for (uint32_t i = 0; i < count; i++)
        if (!follows_from_successors(program, &order, dominators, i))
            plan_add_probe(plan, i, SITE_BODY);
    for (uint32_t rank = 0; rank < order.count; rank++) {
        const struct block *block = program_block(program, blocks[rank]);
        if (plan_has_probe(plan, blocks[rank], SITE_BODY))
            continue;
        if (block->next != OUTSIDE)
            map_values_add_term(&plan->values, plan->sites[block->next][SITE_BODY], false);
        if (block->target != OUTSIDE)
            map_values_add_term(&plan->values, plan->sites[block->target][SITE_BODY], false);
        plan->sites[blocks[rank]][SITE_BODY] = map_values_end_sum(&plan->values);
    }
}
