/* Samples summed over a tree of frames. Frames with one parent and one name are one node. */
#pragma once

#include "view/frame.h"

/* Nodes share these, which keeps a tree of a million small. */
struct call_frame {
    const char *name;
    uint32_t function, thread;
    bool inlined;
    enum code_kind kind;
};

struct call_node {
    const struct call_frame *frame; /* the first that had its name here */
    uint32_t parent, first_child, next_sibling;
    uint64_t self, total;
};

/* Node 0 is the root above all frames. A parent comes before its children. */
struct call_tree {
    GArray *nodes;
    GPtrArray *frames;
    struct text_table labels;
};

struct call_tree_options {
    /* NULL, or what makes a new string of a frame's label to be its name. */
    char *(*rename)(const char *label, const struct frame *frame, const void *context);
    const void *context;
    bool thread_roots;
};

enum call_tree_order {
    CALL_TREE_BY_NAME,
    CALL_TREE_BY_TOTAL
};

struct call_tree *call_tree_build(const struct profile *profile,
                                  const struct call_tree_options *options);

/*
 * The tree upside down from the innermost frame that `matches` in each stack: that frame, then its
 * callers. A node's `self` counts the stacks that end there.
 */
struct call_tree *call_tree_callers(const struct call_tree *tree,
                                    bool (*matches)(const struct call_node *node, void *context),
                                    void *context);

/* What the outermost frame that `matches` in each stack calls, with that frame at the top. */
struct call_tree *call_tree_callees(const struct call_tree *tree,
                                    bool (*matches)(const struct call_node *node, void *context),
                                    void *context);

/* Links `first_child` and `next_sibling` in the given order. */
void call_tree_sort(struct call_tree *tree, enum call_tree_order order);

void call_tree_destroy(struct call_tree *tree);

static inline struct call_node *call_tree_node(const struct call_tree *tree, uint32_t id)
{
    return &g_array_index(tree->nodes, struct call_node, id);
}

DEFINE_AUTO(call_tree, call_tree_destroy)
