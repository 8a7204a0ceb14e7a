#include "view/report/call_tree.h"

#include <string.h>

struct builder {
    const struct profile *profile;
    const struct call_tree_options *options;
    struct call_tree *tree;
    struct row_table children;    /* a parent and a name to a node */
    struct row_table stack_nodes; /* a stack and a root to a node */
    struct row_table frame_ids;   /* a frame's traits to an place in the tree's `frames`, from 1 */
    GArray *frames, *path;        /* scratch */
};

static struct call_tree *create_tree(void)
{
    struct call_tree *tree = g_new0(struct call_tree, 1);
    tree->nodes = g_array_new(false, true, sizeof(struct call_node));
    static const struct call_frame root = {.name = ""};
    tree->frames = g_ptr_array_new_with_free_func(g_free);
    g_array_append_vals(tree->nodes, &(struct call_node){.frame = &root}, 1);
    return tree;
}

void call_tree_destroy(struct call_tree *tree)
{
    if (!tree)
        return;
    g_array_unref(tree->nodes);
    g_ptr_array_unref(tree->frames);
    text_table_clear(&tree->labels);
    g_free(tree);
}

static uint32_t child_named(struct call_tree *tree, struct row_table *children, uint32_t parent,
                            const struct call_frame *frame)
{
    uint32_t *id = row_table_slot(children, parent, (uintptr_t)frame->name);
    if (!*id) {
        *id = tree->nodes->len;
        g_array_append_vals(tree->nodes, &(struct call_node){frame, .parent = parent}, 1);
    }
    return *id;
}

static const char *make_name(const struct builder *builder, const struct frame *frame)
{
    struct text_table *labels = &builder->tree->labels;
    const char *label = frame_label(builder->profile, frame, labels);
    if (!builder->options->rename)
        return label;
    g_autofree char *name = builder->options->rename(label, frame, builder->options->context);
    return text_table_add(labels, name, strlen(name));
}

static const struct call_frame *share(struct builder *builder, const struct frame *frame)
{
    uint32_t traits = frame->kind << 2 | frame->inlined << 1 | frame->guessed;
    uint32_t *id = row_table_slot(&builder->frame_ids, frame->function,
                                  (uint64_t)frame->thread << 32 | traits);
    if (!*id) {
        struct call_frame shared = {make_name(builder, frame), frame->function, frame->thread,
                                    frame->inlined, frame->kind};
        g_ptr_array_add(builder->tree->frames, g_memdup2(&shared, sizeof shared));
        *id = builder->tree->frames->len;
    }
    return builder->tree->frames->pdata[*id - 1];
}

static uint32_t child_for(struct builder *builder, uint32_t parent, const struct frame *frame)
{
    return child_named(builder->tree, &builder->children, parent, share(builder, frame));
}

/* No recursion: a stack can be as deep as its file is long. */
static uint32_t node_for_stack(struct builder *builder, uint32_t stack, uint32_t root)
{
    uint32_t node = row_table_get(&builder->stack_nodes, stack, root);
    if (node)
        return node;
    g_array_set_size(builder->path, 0);
    for (; stack && !(node = row_table_get(&builder->stack_nodes, stack, root));
         stack = profile_stack(builder->profile, stack)->caller)
        g_array_append_val(builder->path, stack);
    if (!stack)
        node = root;

    for (size_t i = builder->path->len; i-- > 0;) {
        stack = g_array_index(builder->path, uint32_t, i);
        g_array_set_size(builder->frames, 0);
        frame_expand(builder->profile, profile_stack(builder->profile, stack)->location,
                     builder->frames);
        for (size_t j = 0; j < builder->frames->len; j++)
            node = child_for(builder, node, &g_array_index(builder->frames, struct frame, j));
        *row_table_slot(&builder->stack_nodes, stack, root) = node;
    }
    return node;
}

static void sum_totals(struct call_tree *tree)
{
    for (size_t id = tree->nodes->len; id-- > 0;) {
        struct call_node *node = call_tree_node(tree, id);
        node->total += node->self;
        if (id > 0)
            call_tree_node(tree, node->parent)->total += node->total;
    }
}

static void add_samples(struct builder *builder, uint32_t root, uint32_t stack, uint64_t weight)
{
    uint32_t node = node_for_stack(builder, stack, root);
    call_tree_node(builder->tree, node)->self += weight;
}

static void add_by_stack(struct builder *builder)
{
    const uint64_t *weights = profile_sums(builder->profile)->by_stack;
    for (uint32_t stack = 1; stack < builder->profile->stacks->len; stack++)
        if (weights[stack])
            add_samples(builder, 0, stack, weights[stack]);
}

static void add_by_thread(struct builder *builder)
{
    FOR_EACH_SAMPLE (builder->profile, sample) {
        if (sample->weight == 0)
            continue;
        uint32_t root =
            sample->thread ? child_for(builder, 0, &(struct frame){.thread = sample->thread}) : 0;
        add_samples(builder, root, sample->stack, sample->weight);
    }
}

struct call_tree *call_tree_build(const struct profile *profile,
                                  const struct call_tree_options *options)
{

    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(uint32_t));
    struct builder builder = {profile, options, create_tree(), .frames = frames, .path = path};
    (options->thread_roots ? add_by_thread : add_by_stack)(&builder);
    row_table_clear(&builder.children);
    row_table_clear(&builder.stack_nodes);
    row_table_clear(&builder.frame_ids);
    sum_totals(builder.tree);
    return builder.tree;
}

struct call_tree *call_tree_callers(const struct call_tree *tree,
                                    bool (*matches)(const struct call_node *node, void *context),
                                    void *context)
{
    /* The samples under each node that no match further in has claimed. */
    g_autofree uint64_t *unclaimed = g_new0(uint64_t, tree->nodes->len);
    struct call_tree *callers = create_tree();
    struct row_table children = {0};
    for (size_t id = tree->nodes->len; id-- > 1;) {
        const struct call_node *node = call_tree_node(tree, id);
        uint64_t samples = unclaimed[id] + node->self;
        if (samples == 0 || !matches(node, context)) {
            unclaimed[node->parent] += samples;
            continue;
        }
        uint32_t tip = 0;
        for (uint32_t at = id; at; at = node->parent) {
            node = call_tree_node(tree, at);
            tip = child_named(callers, &children, tip, node->frame);
        }
        call_tree_node(callers, tip)->self += samples;
    }
    row_table_clear(&children);
    sum_totals(callers);
    return callers;
}

struct call_tree *call_tree_callees(const struct call_tree *tree,
                                    bool (*matches)(const struct call_node *node, void *context),
                                    void *context)
{
    g_autofree uint32_t *copies = g_new0(uint32_t, tree->nodes->len);
    struct call_tree *callees = create_tree();
    struct row_table children = {0};
    for (size_t id = 1; id < tree->nodes->len; id++) {
        const struct call_node *node = call_tree_node(tree, id);
        if (!copies[node->parent] && !matches(node, context))
            continue;
        copies[id] = child_named(callees, &children, copies[node->parent], node->frame);
        call_tree_node(callees, copies[id])->self += node->self;
    }
    row_table_clear(&children);
    sum_totals(callees);
    return callees;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct call_node *const *)a)->frame->name,
                  (*(struct call_node *const *)b)->frame->name);
}

static int compare_totals(const void *a, const void *b)
{
    const struct call_node *left = *(struct call_node *const *)a;
    const struct call_node *right = *(struct call_node *const *)b;
    if (left->total != right->total)
        return left->total > right->total ? -1 : 1;
    return strcmp(left->frame->name, right->frame->name);
}

void call_tree_sort(struct call_tree *tree, enum call_tree_order order)
{
    struct call_node *nodes = call_tree_node(tree, 0);
    for (size_t id = 0; id < tree->nodes->len; id++)
        nodes[id].first_child = 0;
    for (size_t id = 1; id < tree->nodes->len; id++) {
        nodes[id].next_sibling = nodes[nodes[id].parent].first_child;
        nodes[nodes[id].parent].first_child = id;
    }

    g_autoptr(GPtrArray) siblings = g_ptr_array_new();
    for (size_t id = 0; id < tree->nodes->len; id++) {
        g_ptr_array_set_size(siblings, 0);
        for (uint32_t child = nodes[id].first_child; child; child = nodes[child].next_sibling)
            g_ptr_array_add(siblings, &nodes[child]);
        if (siblings->len < 2)
            continue;
        g_ptr_array_sort(siblings, order == CALL_TREE_BY_NAME ? compare_names : compare_totals);
        uint32_t *link = &nodes[id].first_child;
        for (size_t i = 0; i < siblings->len; i++) {
            struct call_node *child = siblings->pdata[i];
            *link = child - nodes;
            link = &child->next_sibling;
        }
        *link = 0;
    }
}
