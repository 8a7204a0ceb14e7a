/* A flame graph as a picture, with its root on top. Pointing at a box shows its figures. */
#include "export/export.h"
#include "view/amount.h"
#include "view/figure.h"
#include "view/report/call_tree.h"

#define NARROWEST_BOX 0.2
#define LETTER_WIDTH 7.3

enum {
    WIDTH = 1200,
    MARGIN = 10,
    HEAD_HEIGHT = 40,
    BOX_HEIGHT = 17,
    SHORTEST_LABEL = 3,
};

struct placed {
    uint32_t node, depth;
    uint64_t start; /* in samples */
};

/* Those of the page's light theme. */
static const char *colour_of(const struct call_frame *frame)
{
    static const char *const colours[CODE_KIND_COUNT] = {
        [CODE_UNKNOWN] = "#c6c6c6",   [CODE_NATIVE] = "#b0cbee",      [CODE_KERNEL] = "#fbb067",
        [CODE_JIT] = "#b3dc7a",       [CODE_INTERPRETED] = "#f7a3a0", [CODE_BASELINE] = "#f6d56f",
        [CODE_OPTIMIZED] = "#7ed492", [CODE_STUB] = "#d6c8ee",        [CODE_REGEXP] = "#f0b0e2",
        [CODE_WASM] = "#b5a6f5",      [CODE_CLASS] = "#ffe3a3",
    };
    return frame->inlined ? "#9fe3dc" : colours[frame->kind];
}

/* Strings are escaped. */
G_GNUC_PRINTF(2, 3) static void put(FILE *stream, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    fputs(markup, stream);
}

static GArray *place_boxes(const struct call_tree *tree, double scale, uint32_t *deepest)
{
    GArray *boxes = g_array_new(false, false, sizeof(struct placed));
    g_array_append_val(boxes, (struct placed){0});
    for (size_t i = 0; i < boxes->len; i++) {
        struct placed parent = g_array_index(boxes, struct placed, i);
        *deepest = parent.depth;
        for (uint32_t id = call_tree_node(tree, parent.node)->first_child; id;
             id = call_tree_node(tree, id)->next_sibling) {
            if (call_tree_node(tree, id)->total * scale >= NARROWEST_BOX)
                g_array_append_val(boxes, ((struct placed){id, parent.depth + 1, parent.start}));
            parent.start += call_tree_node(tree, id)->total;
        }
    }
    return boxes;
}

static void put_label(FILE *stream, const char *name, double x, uint32_t y, double width)
{
    glong room = (width - 6) / LETTER_WIDTH, length = g_utf8_strlen(name, -1);
    if (room < MIN(length, SHORTEST_LABEL))
        return;
    g_autofree char *kept = g_utf8_substring(name, 0, length > room ? room - 1 : length);
    put(stream, "<text x=\"%.1f\" y=\"%u\">%s%s</text>", x + 3, y + 12, kept,
        length > room ? "…" : "");
}

static bool write_svg(const struct profile *profile, const struct export_options *options,
                      FILE *stream, G_GNUC_UNUSED GError **error)
{
    AUTO(call_tree) tree = call_tree_build(
        profile, &(struct call_tree_options){.thread_roots = options->thread_frames});
    call_tree_sort(tree, CALL_TREE_BY_NAME);
    uint64_t all = call_tree_node(tree, 0)->total;
    double scale = (double)(WIDTH - 2 * MARGIN) / MAX(all, 1);
    uint32_t deepest = 0;
    g_autoptr(GArray) boxes = place_boxes(tree, scale, &deepest);
    uint32_t height = HEAD_HEIGHT + (deepest + 1) * BOX_HEIGHT + MARGIN;
    put(stream,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d "
        "%u\" "
        "font-family=\"monospace\" font-size=\"12\">\n<rect width=\"100%%\" height=\"100%%\" "
        "fill=\"white\"/>\n"
        "<text x=\"%d\" y=\"24\" font-size=\"15\">%s%s%s</text>\n",
        WIDTH, height, WIDTH, height, MARGIN, profile->info.command,
        *profile->info.command ? ": " : "", AMOUNT_PHRASE(profile, all));
    for (size_t i = 0; i < boxes->len; i++) {
        const struct placed *box = &g_array_index(boxes, struct placed, i);
        const struct call_node *node = call_tree_node(tree, box->node);
        const char *name = box->node ? node->frame->name : "all";
        double x = MARGIN + box->start * scale, width = node->total * scale;
        uint32_t y = HEAD_HEIGHT + box->depth * BOX_HEIGHT;
        put(stream,
            "<g><title>%s (%s, %s)</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" "
            "fill=\"%s\"/>",
            name, AMOUNT_PHRASE(profile, node->total), FIGURE_SHARE(node->total, all), x, y,
            width - (width > 2 ? 0.5 : 0), BOX_HEIGHT - 1, colour_of(node->frame));
        put_label(stream, name, x, y, width);
        fputs("</g>\n", stream);
    }
    fputs("</svg>\n", stream);
    return true;
}

const struct export_format format_svg = {
    .name = "svg",
    .extensions = {".svg"},
    .write = write_svg,
};
