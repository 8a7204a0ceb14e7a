/* Folded stacks: `root;caller;leaf COUNT` on each line. The format has no way to escape. */
#include <inttypes.h>
#include <string.h>

#include "export/export.h"
#include "view/report/call_tree.h"

/* A line that ends in two numbers reads as a before and an after. */
static bool ends_like_a_count(const char *name)
{
    const char *word = strrchr(name, ' ');
    return word && word[1] && word[1 + strspn(word + 1, "0123456789.")] == '\0';
}

static const char *tier_mark(const struct frame *frame)
{
    if (frame->inlined)
        return "_[i]";
    if (frame->kind == CODE_KERNEL)
        return "_[k]";
    return frame->kind == CODE_NATIVE || frame->kind == CODE_UNKNOWN || frame->kind == CODE_CLASS
               ? ""
               : "_[j]";
}

/* Frames that read the same are one frame, so that no line appears twice. */
static char *name_frame(const char *label, const struct frame *frame, const void *context)
{
    const struct export_options *options = context;
    g_autofree char *name = g_strdelimit(g_strdup(label), ";", ':');
    if (ends_like_a_count(name))
        *strrchr(name, ' ') = '_';
    return options->tier_marks ? g_strconcat(name, tier_mark(frame), NULL) : g_steal_pointer(&name);
}

struct visit {
    uint32_t node;
    size_t prefix_length;
};

typedef void line_visitor(const char *stack, uint64_t count, void *context);

static void visit_lines(const struct call_tree *tree, line_visitor *take, void *context)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct visit));
    g_array_append_vals(pending, &(struct visit){call_tree_node(tree, 0)->first_child, 0}, 1);
    while (pending->len > 0) {
        struct visit visit = g_array_index(pending, struct visit, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        if (!visit.node)
            continue;
        const struct call_node *node = call_tree_node(tree, visit.node);
        g_string_truncate(line, visit.prefix_length);
        if (line->len > 0)
            g_string_append_c(line, ';');
        g_string_append(line, node->frame->name);
        if (node->self > 0)
            take(line->str, node->self, context);
        struct visit next[] = {{node->next_sibling, visit.prefix_length},
                               {node->first_child, line->len}};
        g_array_append_vals(pending, next, G_N_ELEMENTS(next));
    }
}

static void fold(const struct profile *profile, const struct export_options *options,
                 line_visitor *take, void *context)
{
    struct call_tree_options tree_options = {name_frame, options, options->thread_frames};
    AUTO(call_tree) tree = call_tree_build(profile, &tree_options);
    call_tree_sort(tree, CALL_TREE_BY_NAME);
    visit_lines(tree, take, context);
}

static void write_line(const char *stack, uint64_t count, void *stream)
{
    fprintf(stream, "%s %" PRIu64 "\n", stack, count);
}

struct differential {
    GTree *unmatched; /* the baseline's counts, by stack */
    double scale;
    FILE *stream;
};

static void keep_line(const char *stack, uint64_t count, void *unmatched)
{
    g_tree_insert(unmatched, g_strdup(stack), GSIZE_TO_POINTER(count));
}

static void write_counts(const struct differential *lines, const char *stack, const void *before,
                         uint64_t after)
{
    fprintf(lines->stream, "%s %.0f %" PRIu64 "\n", stack, GPOINTER_TO_SIZE(before) * lines->scale,
            after);
}

static void write_matched(const char *stack, uint64_t count, void *context)
{
    struct differential *lines = context;
    write_counts(lines, stack, g_tree_lookup(lines->unmatched, stack), count);
    g_tree_remove(lines->unmatched, stack);
}

static gboolean write_unmatched(void *stack, void *count, void *lines)
{
    write_counts(lines, stack, count, 0);
    return false;
}

static int compare_stacks(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

static bool write_folded(const struct profile *profile, const struct export_options *options,
                         FILE *stream, G_GNUC_UNUSED GError **error)
{
    if (!options->baseline) {
        fold(profile, options, write_line, stream);
        return true;
    }
    g_autoptr(GTree) unmatched = g_tree_new_full(compare_stacks, NULL, g_free, NULL);
    struct differential lines = {unmatched, options->baseline_scale, stream};
    fold(options->baseline, options, keep_line, unmatched);
    fold(profile, options, write_matched, &lines);
    g_tree_foreach(unmatched, write_unmatched, &lines);
    return true;
}

const struct export_format format_folded = {
    .name = "folded",
    .extensions = {".folded", ".collapsed"},
    .shows_baseline = true,
    .write = write_folded,
};
