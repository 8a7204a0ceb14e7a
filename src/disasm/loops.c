/*
 * Natural loops, from dominators (Cooper, Harvey and Kennedy's iteration). A backward jump alone
 * would not do: JITs put slow paths at the end, and these jump back without looping.
 *
 * Blocks that the entry does not reach, such as handlers and second entries, form regions of their
 * own. Edges between regions are left out, so that they cannot hide a loop by entering it sideways.
 */
#include "disasm/passes.h"

struct node {
    uint32_t root;      /* of its region; DISASM_NONE until it is visited */
    uint32_t rank;      /* in postorder */
    uint32_t dominator; /* the immediate one; a root's is itself */
    uint32_t visited_successors;
    uint32_t first_edge; /* of those that lead to it */
};

struct edge {
    uint32_t from;
    uint32_t next; /* to the same block */
};

struct graph {
    struct disasm *disasm;
    struct node *nodes;
    GArray *edges;
    GArray *postorder;
    GArray *stack;
};

static void push(GArray *stack, uint32_t block)
{
    g_array_append_val(stack, block);
}

static uint32_t top(const GArray *stack)
{
    return g_array_index(stack, uint32_t, stack->len - 1);
}

static uint32_t pop(GArray *stack)
{
    uint32_t block = top(stack);
    g_array_set_size(stack, stack->len - 1);
    return block;
}

static const struct edge *edge_at(const struct graph *graph, uint32_t index)
{
    return index == DISASM_NONE ? NULL : &g_array_index(graph->edges, struct edge, index);
}

static const struct edge *first_edge(const struct graph *graph, uint32_t block)
{
    return edge_at(graph, graph->nodes[block].first_edge);
}

static void visit_region(struct graph *graph, uint32_t root)
{
    graph->nodes[root].root = graph->nodes[root].dominator = root;
    push(graph->stack, root);
    while (graph->stack->len > 0) {
        uint32_t from = top(graph->stack);
        struct node *node = &graph->nodes[from];
        const struct disasm_block *block = disasm_block(graph->disasm, from);
        if (node->visited_successors == block->successor_count) {
            node->rank = graph->postorder->len;
            push(graph->postorder, pop(graph->stack));
            continue;
        }
        uint32_t to = disasm_successor(graph->disasm, block, node->visited_successors++);
        if (graph->nodes[to].root == DISASM_NONE) {
            graph->nodes[to].root = root;
            push(graph->stack, to);
        }
        if (graph->nodes[to].root == root) {
            struct edge edge = {.from = from, .next = graph->nodes[to].first_edge};
            graph->nodes[to].first_edge = graph->edges->len;
            g_array_append_val(graph->edges, edge);
        }
    }
}

static uint32_t common_dominator(const struct node *nodes, uint32_t left, uint32_t right)
{
    while (left != right) {
        if (nodes[left].rank < nodes[right].rank)
            left = nodes[left].dominator;
        else
            right = nodes[right].dominator;
    }
    return left;
}

static bool improve_dominators(struct graph *graph)
{
    bool changed = false;
    for (uint32_t rank = graph->postorder->len; rank-- > 0;) {
        uint32_t block = g_array_index(graph->postorder, uint32_t, rank);
        if (graph->nodes[block].root == block)
            continue;
        uint32_t dominator = DISASM_NONE;
        for (const struct edge *in = first_edge(graph, block); in; in = edge_at(graph, in->next)) {
            if (graph->nodes[in->from].dominator != DISASM_NONE)
                dominator = dominator == DISASM_NONE
                                ? in->from
                                : common_dominator(graph->nodes, dominator, in->from);
        }
        changed |= graph->nodes[block].dominator != dominator;
        graph->nodes[block].dominator = dominator;
    }
    return changed;
}

static bool dominates(const struct node *nodes, uint32_t header, uint32_t block)
{
    while (nodes[block].rank < nodes[header].rank)
        block = nodes[block].dominator;
    return block == header;
}

/* Walks back from the blocks on the stack to the header, taking in the loops found earlier. */
static void add_loop(struct graph *graph, uint32_t header)
{
    struct disasm *disasm = graph->disasm;
    uint32_t loop = disasm->loops->len;
    g_array_append_val(disasm->loops, ((struct disasm_loop){header, DISASM_NONE, 1}));
    disasm_block(disasm, header)->loop = loop;
    while (graph->stack->len > 0) {
        uint32_t block = pop(graph->stack);
        uint32_t inner = disasm_block(disasm, block)->loop;
        while (inner != DISASM_NONE && disasm_loop(disasm, inner)->parent != DISASM_NONE)
            inner = disasm_loop(disasm, inner)->parent;
        if (inner == loop)
            continue;
        if (inner == DISASM_NONE) {
            disasm_block(disasm, block)->loop = loop;
        } else {
            disasm_loop(disasm, inner)->parent = loop;
            block = disasm_loop(disasm, inner)->header;
        }
        for (const struct edge *in = first_edge(graph, block); in; in = edge_at(graph, in->next))
            push(graph->stack, in->from);
    }
}

/* An unpatched call stub jumps to itself, and nobody would call that a loop. */
static bool is_placeholder(const struct disasm *disasm, uint32_t block)
{
    uint32_t first = disasm_block(disasm, block)->first_item;
    return disasm_item(disasm, first)->target == first &&
           disasm_item(disasm, first)->instruction.flow == FLOW_JUMP;
}

void disasm_find_loops(struct disasm *disasm)
{
    uint32_t count = disasm->blocks->len;
    g_autofree struct node *nodes = g_new(struct node, count);
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(struct edge));
    g_autoptr(GArray) postorder = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) stack = g_array_new(false, false, sizeof(uint32_t));
    struct graph graph = {disasm, nodes, edges, postorder, stack};

    for (uint32_t block = 0; block < count; block++)
        nodes[block] =
            (struct node){.root = DISASM_NONE, .dominator = DISASM_NONE, .first_edge = DISASM_NONE};
    for (uint32_t block = 0; block < count; block++)
        if (nodes[block].root == DISASM_NONE)
            visit_region(&graph, block);
    while (improve_dominators(&graph))
        continue;

    /* In postorder, an inner loop comes before the loop around it. */
    for (uint32_t rank = 0; rank < count; rank++) {
        uint32_t header = g_array_index(postorder, uint32_t, rank);
        for (const struct edge *in = first_edge(&graph, header); in;
             in = edge_at(&graph, in->next)) {
            if (dominates(nodes, header, in->from) && !is_placeholder(disasm, header))
                push(stack, in->from);
        }
        if (stack->len > 0)
            add_loop(&graph, header);
    }
    for (uint32_t i = disasm->loops->len; i-- > 0;) {
        struct disasm_loop *loop = disasm_loop(disasm, i);
        if (loop->parent != DISASM_NONE)
            loop->depth = disasm_loop(disasm, loop->parent)->depth + 1;
    }
}
