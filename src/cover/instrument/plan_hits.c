/*
 * Hit-or-not. If a block ran, so did the blocks that dominate it. A block that calls nothing ran if
 * control left it, so it needs a probe only for the ways out to blocks that it does not dominate.
 */
#include "cover/instrument/plan.h"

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

struct planner {
    struct plan *plan;
    const struct program *program;
    const uint32_t *ranks, *dominators;
};

static bool dominates(const struct planner *planner, uint32_t block, uint32_t successor)
{
    return successor != OUTSIDE && planner->ranks[block] != OUTSIDE &&
           planner->dominators[planner->ranks[successor]] == planner->ranks[block];
}

/* Such a block ran if control fell into it, so its probe can stay outside the loop. */
static bool is_plain_loop(const struct program *program, uint32_t index)
{
    const struct block *block = program_block(program, index);
    return index > 0 && block->target == index && block->predecessors == 2 && !block->is_entry &&
           !block->is_landing && block[-1].next == index;
}

static enum site choose_site(const struct planner *planner, uint32_t index)
{
    const struct block *block = program_block(planner->program, index);
    const struct step *last = program_last_step(planner->program, block);
    /* A function that has begun is seen even if the program is killed in its first loop. */
    if (step_calls(last) || (last->flow != FLOW_NEXT && !step_jumps_directly(last)) ||
        (block->is_entry && block->predecessors > 0))
        return SITE_BODY;
    bool next_tells = last->flow == FLOW_JUMP || dominates(planner, index, block->next);
    bool target_tells = last->flow == FLOW_NEXT || dominates(planner, index, block->target);
    if (next_tells && target_tells)
        return SITE_COUNT;
    if (last->flow != FLOW_BRANCH || (!next_tells && !target_tells))
        return SITE_BODY;
    /* A probe on a taken branch costs a jump too, and branches that go back are mostly taken. */
    return target_tells ? SITE_NEXT : block->target > index ? SITE_TARGET : SITE_BODY;
}

static void add_probes(const struct planner *planner, uint32_t index)
{
    struct plan *plan = planner->plan;
    if (is_plain_loop(planner->program, index)) {
        if (!plan_has_probe(plan, index - 1, SITE_NEXT))
            plan_add_probe(plan, index - 1, SITE_NEXT);
        plan->sites[index][SITE_BODY] = plan->sites[index - 1][SITE_NEXT];
        return;
    }
    enum site site = choose_site(planner, index);
    if (site != SITE_COUNT)
        plan_add_probe(plan, index, site);
}

static void derive_from_ways_out(struct plan *plan, const struct block *block, uint32_t *sites)
{
    const uint32_t ways[][2] = {{SITE_NEXT, block->next}, {SITE_TARGET, block->target}};
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
        if (sites[ways[i][0]] || ways[i][1] != OUTSIDE)
            map_values_add_term(&plan->values,
                                sites[ways[i][0]] ?: plan->sites[ways[i][1]][SITE_BODY], false);
    sites[SITE_BODY] = map_values_end_sum(&plan->values);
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
        add_probes(&(struct planner){plan, program, ranks, dominators}, i);
    for (uint32_t rank = 0; rank < order.count; rank++)
        if (!plan->sites[blocks[rank]][SITE_BODY])
            derive_from_ways_out(plan, program_block(program, blocks[rank]),
                                 plan->sites[blocks[rank]]);
}
