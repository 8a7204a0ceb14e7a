/*
 * Counts on the edges of a graph. What flows into a node flows out, so the edges of a spanning tree
 * need no counter (Knuth). Unlike in a whole file, some edges cannot have one.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    FLOW_OUTSIDE = 0 /* the node for all that is not the function; it need not balance */
};

struct flow_edge {
    uint32_t from, to;
    float cost; /* of a counter on it; INFINITY if it can have none */

    bool is_in_tree, has_counter;
    uint32_t counter;
    bool is_known; /* after solving */
    int64_t count;
};

struct flow {
    uint32_t node_count, counter_count;
    GArray *edges;
};

static inline struct flow_edge *flow_edge(const struct flow *flow, size_t index)
{
    return &g_array_index(flow->edges, struct flow_edge, index);
}

/* Gives counters to the cheapest edges that tell all that can be told. */
void flow_choose_counters(struct flow *flow);

/* `supplies` has, for each node, the threads that began there less those that ended there. */
void flow_solve(struct flow *flow, const uint64_t *counters, const int64_t *supplies);
