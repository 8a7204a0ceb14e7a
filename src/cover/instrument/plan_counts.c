/*
 * Exact counts. What flows into a place flows out, so the sites of a spanning tree need no counter
 * (Knuth); the tree takes the sites that would cost most. A block is two nodes with its body
 * between them, and all that is OUTSIDE is one node. Each call goes there and its return comes from
 * there, so exceptions, longjmp and fork upset nothing.
 */
#include "base/containers/search.h"
#include "cover/instrument/plan.h"

#include <math.h>

enum {
    OUTER_NODE = 0,
    SWEEPS = 12,
};

struct edge {
    float cost;
    uint32_t from, to;
    uint32_t block;
    enum site site;
};

static uint32_t node_before(uint32_t block)
{
    return block == OUTSIDE ? OUTER_NODE : 2 * block + 1;
}

static float chance_of_target(const struct program *program, uint32_t index)
{
    const struct block *block = program_block(program, index);
    const struct step *last = program_last_step(program, block);
    if (last->flow != FLOW_BRANCH)
        return step_jumps_directly(last);
    if (block->target == OUTSIDE ||
        program_block(program, block->target)->function != block->function)
        return 0.02F;
    /* Compilers lay the likely path out straight, and align the heads of loops. */
    if (block->target > index)
        return 0.25F;
    return program_block(program, block->target)->is_aligned || block->target == index ? 0.85F
                                                                                       : 0.6F;
}

/* How often each block runs for one call of its function, at a guess. */
static float *guess_frequencies(const struct program *program)
{
    uint32_t count = program->blocks->len;
    float *frequencies = g_new0(float, count + 1);
    g_autofree float *inflow = g_new0(float, count + 1);
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (uint32_t i = 0; i < count; i++) {
            const struct block *block = program_block(program, i);
            frequencies[i] = inflow[i] + block->is_entry + (block->is_landing ? 0.2F : 0);
            inflow[i] = 0;
            float chance = chance_of_target(program, i);
            if (block->target != OUTSIDE)
                inflow[block->target] += frequencies[i] * chance;
            if (block->next != OUTSIDE)
                inflow[block->next] += frequencies[i] * (1 - chance);
        }
    }
    return frequencies;
}

struct graph {
    const struct program *program;
    const float *frequencies;
    const uint64_t *samples;
    GArray *edges;
};

static float heat(const struct graph *graph, uint32_t block)
{
    const float sample_weight = 1000;
    return sample_weight * graph->samples[block] / program_block(graph->program, block)->step_count;
}

static uint8_t first_marks(const struct graph *graph, uint32_t block)
{
    const struct program *program = graph->program;
    return block == OUTSIDE
               ? 0
               : program_step(program, program_block(program, block)->first_step)->marks;
}

/* A probe there would run on a `share` of the block's runs, just before the block `before`. */
static void add_edge(struct graph *graph, struct edge edge, float share, uint32_t before)
{
    const float saving_flags = 5, detour = 2.5F;
    edge.cost = graph->frequencies[edge.block] * share;
    if (graph->samples)
        edge.cost +=
            MIN(heat(graph, edge.block), heat(graph, before == OUTSIDE ? edge.block : before)) *
            (1 + share);
    if (first_marks(graph, before) & STEP_FLAGS_LIVE)
        edge.cost *= saving_flags;
    if (first_marks(graph, before) & STEP_IS_EXCLUSIVE && edge.site != SITE_BODY)
        edge.cost = INFINITY;
    const struct block *block = program_block(graph->program, edge.block);
    bool is_taken_branch =
        edge.site == SITE_TARGET && program_last_step(graph->program, block)->flow == FLOW_BRANCH;
    if (is_taken_branch || (edge.site == SITE_LANDING && block->predecessors))
        edge.cost *= detour;
    g_array_append_val(graph->edges, edge);
}

static bool has_free_flags(const struct program *program, const struct block *block)
{
    FOR_EACH_STEP (program, block, step)
        if (!(step->marks & STEP_FLAGS_LIVE))
            return true;
    return false;
}

static void add_edges_of(struct graph *graph, uint32_t index)
{
    const struct block *block = program_block(graph->program, index);
    const struct step *last = program_last_step(graph->program, block);
    bool leaves = step_calls(last) || !(step_falls_through(last) || step_jumps_directly(last));
    uint32_t in = node_before(index), out = leaves ? OUTER_NODE : in + 1;
    float chance = chance_of_target(graph->program, index);
    float rarity = 1 / MAX(graph->frequencies[index], 1);
    if (block->is_entry)
        add_edge(graph, (struct edge){0, OUTER_NODE, in, index, SITE_ENTRY}, rarity, index);
    if (block->is_landing)
        add_edge(graph, (struct edge){0, OUTER_NODE, in, index, SITE_LANDING}, rarity, index);
    add_edge(graph, (struct edge){0, in, out, index, SITE_BODY}, 1,
             has_free_flags(graph->program, block) ? OUTSIDE : index);
    if (block->next != OUTSIDE || (step_falls_through(last) && !leaves))
        add_edge(graph, (struct edge){0, out, node_before(block->next), index, SITE_NEXT},
                 1 - chance, block->next);
    if (step_jumps_directly(last))
        add_edge(graph, (struct edge){0, out, node_before(block->target), index, SITE_TARGET},
                 chance, block->target);
}

static int costliest_first(const void *a, const void *b)
{
    const struct edge *left = a, *right = b;
    return COMPARE(right->cost, left->cost);
}

static uint32_t find_set(uint32_t *parents, uint32_t node)
{
    for (; parents[node] != node; node = parents[node])
        parents[node] = parents[parents[node]];
    return node;
}

/* Counters are numbered in the order of the code, so that a function's share cache lines. */
static void choose_probes(struct plan *plan, const struct graph *graph, uint32_t node_count)
{
    g_autofree uint32_t *parents = g_new(uint32_t, node_count);
    for (uint32_t node = 0; node < node_count; node++)
        parents[node] = node;
    g_array_sort(graph->edges, costliest_first);
    FOR_EACH_IN (graph->edges, struct edge, edge) {
        uint32_t from = find_set(parents, edge->from), to = find_set(parents, edge->to);
        parents[MAX(from, to)] = MIN(from, to);
        plan->probes[edge->block] |= (from == to) << edge->site;
    }
    for (uint32_t block = 0; block < graph->program->blocks->len; block++)
        for (enum site site = 0; site < SITE_COUNT; site++)
            if (plan_has_probe(plan, block, site))
                plan_add_probe(plan, block, site);
}

struct node {
    uint32_t first_end; /* of a list of the ends of edges here: twice the edge, plus 2 or 3 */
    uint32_t unknown_count;
};

/* Gives the one edge at a node that has no value the balance of the others, and returns it. */
static const struct edge *balance(struct plan *plan, const GArray *edges, const uint32_t *next_ends,
                                  const struct node *node)
{
    uint32_t open = node->first_end;
    const struct edge *edge;
    while (edge = &g_array_index(edges, struct edge, open / 2 - 1),
           plan->sites[edge->block][edge->site])
        open = next_ends[open];
    for (uint32_t end = node->first_end; end; end = next_ends[end]) {
        const struct edge *other = &g_array_index(edges, struct edge, end / 2 - 1);
        if (end != open)
            map_values_add_term(&plan->values, plan->sites[other->block][other->site],
                                end % 2 == open % 2);
    }
    plan->sites[edge->block][edge->site] = map_values_end_sum(&plan->values);
    return edge;
}

static void derive_the_rest(struct plan *plan, const GArray *edges, uint32_t node_count)
{
    g_autofree struct node *nodes = g_new0(struct node, node_count);
    g_autofree uint32_t *next_ends = g_new0(uint32_t, 2 * edges->len + 2);
    for (uint32_t end = 2; end < 2 * edges->len + 2; end++) {
        const struct edge *edge = &g_array_index(edges, struct edge, end / 2 - 1);
        struct node *node = &nodes[end % 2 ? edge->to : edge->from];
        next_ends[end] = node->first_end;
        node->first_end = end;
        node->unknown_count += !plan_has_probe(plan, edge->block, edge->site);
    }
    for (uint32_t leaf = 0; leaf < node_count; leaf++) {
        for (uint32_t node = leaf; node != OUTER_NODE && nodes[node].unknown_count == 1;) {
            const struct edge *edge = balance(plan, edges, next_ends, &nodes[node]);
            nodes[edge->from].unknown_count--;
            nodes[edge->to].unknown_count--;
            node = edge->from == node ? edge->to : edge->from;
        }
    }
}

void plan_counts(struct plan *plan, const struct program *program, const uint64_t *samples)
{
    g_autofree float *frequencies = guess_frequencies(program);
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(struct edge));
    struct graph graph = {program, frequencies, samples, edges};
    for (uint32_t i = 0; i < program->blocks->len; i++)
        add_edges_of(&graph, i);
    uint32_t node_count = node_before(program->blocks->len);
    choose_probes(plan, &graph, node_count);
    derive_the_rest(plan, edges, node_count);
}
