/* Call trees, for people or as JSON. */
#pragma once

#include "view/ink.h"
#include "view/report/call_tree.h"

enum report_tree_kind {
    REPORT_TREE_WHOLE,
    REPORT_TREE_CALLERS,
    REPORT_TREE_CALLEES,
};

struct report_tree_options {
    enum report_tree_kind kind;
    const char *pattern; /* the functions whose callers or callees are wanted */
    bool thread_roots;
    double least_percent; /* of the tree's samples; smaller branches are left out */
    uint32_t depth;       /* 0: no limit */
};

struct report_tree {
    const struct profile *profile;
    struct report_tree_options options;
    struct call_tree *whole;
    struct call_tree *shown; /* `whole`, or a tree that borrows its names */
};

/* A pattern that matches no sampled function is an error. */
struct report_tree *report_tree_create(const struct profile *profile,
                                       const struct report_tree_options *options, GError **error);
void report_tree_destroy(struct report_tree *report);

void report_tree_print(const struct ink *ink, const struct report_tree *report);

/*
 * What `info` has, and "tree", "callers" or "callees": a flat array, since stacks are deeper than
 * JSON readers will nest. A node comes after its `parent`, which is an index or null.
 */
void report_tree_print_json(FILE *stream, const struct report_tree *report);

DEFINE_AUTO(report_tree, report_tree_destroy)
