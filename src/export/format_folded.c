/* Folded stacks: `root;caller;leaf COUNT` on each line. The format has no way to escape. */
#include <inttypes.h>
#include <string.h>

#include "export/export.h"
#include "view/call_tree.h"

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
    return frame->kind == CODE_NATIVE || frame->kind == CODE_UNKNOWN ? "" : "_[j]";
}

/* Frames that read the same are one frame, so that no line appears twice. */
static const char *name_frame(const struct profile *profile, const struct frame *frame,
                              const struct export_options *options, GStringChunk *names)
{
    g_autofree char *name = frame_label(profile, frame);
    g_strdelimit(name, ";", ':');
    if (ends_like_a_count(name))
        *strrchr(name, ' ') = '_';
    g_autofree char *marked = g_strconcat(name, options->tier_marks ? tier_mark(frame) : "", NULL);
    return g_string_chunk_insert_const(names, marked);
}

struct visit {
    uint32_t node;
    size_t prefix_length;
};

static void write_lines(const struct call_tree *tree, FILE *stream)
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
        g_string_append(line, node->name);
        if (node->self > 0)
            fprintf(stream, "%s %" PRIu64 "\n", line->str, node->self);
        struct visit next[] = {{node->next_sibling, visit.prefix_length},
                               {node->first_child, line->len}};
        g_array_append_vals(pending, next, G_N_ELEMENTS(next));
    }
}

struct naming {
    const struct export_options *options;
    GStringChunk *names;
};

static const char *name_for_tree(const struct profile *profile, const struct frame *frame,
                                 void *context)
{
    const struct naming *naming = context;
    return name_frame(profile, frame, naming->options, naming->names);
}

static bool write_folded(const struct profile *profile, const struct export_options *options,
                         FILE *stream, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GStringChunk) names = g_string_chunk_new(1 << 16);
    struct call_tree_options tree_options = {
        .name = name_for_tree,
        .context = &(struct naming){options, names},
        .thread_roots = options->thread_frames,
    };
    AUTO(call_tree) tree = call_tree_build(profile, &tree_options);
    call_tree_sort(tree, CALL_TREE_BY_NAME);
    write_lines(tree, stream);
    return true;
}

const struct export_format format_folded = {
    .name = "folded",
    .extensions = {".folded", ".collapsed"},
    .write = write_folded,
};
