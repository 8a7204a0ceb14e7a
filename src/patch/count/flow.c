#include "patch/count/flow.h"

#include <math.h>

#include "base/containers/each.h"
#include "base/containers/search.h"

static int costliest_first(const void *a, const void *b)
{
    const struct flow_edge *left = *(void *const *)a, *right = *(void *const *)b;
    return COMPARE(right->cost, left->cost);
}

static uint32_t find_set(uint32_t *parents, uint32_t node)
{
    for (; parents[node] != node; node = parents[node])
        parents[node] = parents[parents[node]];
    return node;
}

void flow_choose_counters(struct flow *flow)
{
    g_autofree uint32_t *parents = g_new(uint32_t, flow->node_count);
    for (uint32_t node = 0; node < flow->node_count; node++)
        parents[node] = node;
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    FOR_EACH_IN (flow->edges, struct flow_edge, edge)
        g_ptr_array_add(order, edge);
    g_ptr_array_sort(order, costliest_first);
    for (size_t i = 0; i < order->len; i++) {
        struct flow_edge *edge = order->pdata[i];
        uint32_t from = find_set(parents, edge->from), to = find_set(parents, edge->to);
        parents[MAX(from, to)] = MIN(from, to);
        edge->is_in_tree = from != to;
        edge->has_counter = from == to && isfinite(edge->cost);
    }
    FOR_EACH_IN (flow->edges, struct flow_edge, edge)
        if (edge->has_counter)
            edge->counter = flow->counter_count++;
}

/* Of a node and the part of the tree that has been folded into it. */
struct balance {
    uint64_t surplus;  /* what flows in, less what flows out */
    uint64_t unknowns; /* the same, with a random number for each edge that nothing tells of */
    uint32_t degree;   /* in the rest of the tree */
    uint32_t edges;    /* their indexes, joined by exclusive or */
};

static void add_flow(struct balance *nodes, const struct flow_edge *edge, uint64_t count,
                     uint64_t unknown)
{
    nodes[edge->from].surplus -= count;
    nodes[edge->from].unknowns -= unknown;
    nodes[edge->to].surplus += count;
    nodes[edge->to].unknowns += unknown;
}

static void link_edge(struct balance *nodes, const struct flow_edge *edge, uint32_t index, int step)
{
    nodes[edge->from].degree += step;
    nodes[edge->from].edges ^= index;
    nodes[edge->to].degree += step;
    nodes[edge->to].edges ^= index;
}

/* Solves the one edge that is left at a node, and returns its other end. */
static uint32_t fold(const struct flow *flow, struct balance *nodes, uint32_t node)
{
    uint32_t index = nodes[node].edges;
    struct flow_edge *edge = flow_edge(flow, index);
    uint64_t sign = edge->from == node ? 1 : -1;
    edge->count = sign * nodes[node].surplus;
    edge->is_known = nodes[node].unknowns == 0;
    add_flow(nodes, edge, edge->count, sign * nodes[node].unknowns);
    link_edge(nodes, edge, index, -1);
    return edge->from == node ? edge->to : edge->from;
}

void flow_solve(struct flow *flow, const uint64_t *counters, const int64_t *supplies)
{
    g_autofree struct balance *nodes = g_new0(struct balance, flow->node_count);
    for (uint32_t node = 0; node < flow->node_count; node++)
        nodes[node].surplus = supplies[node];
    for (uint32_t i = 0; i < flow->edges->len; i++) {
        struct flow_edge *edge = flow_edge(flow, i);
        edge->is_known = edge->has_counter;
        edge->count = edge->has_counter ? counters[edge->counter] : 0;
        if (edge->is_in_tree)
            link_edge(nodes, edge, i, 1);
        else
            add_flow(nodes, edge, edge->count,
                     edge->has_counter ? 0 : (uint64_t)g_random_int() << 32 | g_random_int() | 1);
    }
    for (uint32_t leaf = 0; leaf < flow->node_count; leaf++)
        for (uint32_t node = leaf; node != FLOW_OUTSIDE && nodes[node].degree == 1;)
            node = fold(flow, nodes, node);
}
