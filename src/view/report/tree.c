/*
 * A function's only callee stands right under it, without a further indent, so that the deep
 * stacks of real programs stay on the screen. Lines branch only where the tree does.
 */
#include "view/report/tree.h"

#include "base/error.h"
#include "base/text.h"
#include "profile/focus.h"
#include "view/amount.h"
#include "view/figure.h"
#include "view/filter.h"
#include "view/json_stream.h"
#include "view/json_values.h"
#include "view/summary/info.h"

struct selection {
    const char *pattern;
    const bool *functions;
};

static bool node_matches(const struct call_node *node, void *context)
{
    const struct selection *selection = context;
    return !node->frame->thread && (g_str_equal(node->frame->name, selection->pattern) ||
                                    selection->functions[node->frame->function]);
}

static bool explain_no_match(const struct profile *profile, const char *pattern, GError **error)
{
    for (size_t id = 1; id < profile->functions->len; id++)
        if (focus_selects(profile, id, pattern))
            return error_set(error, "'%s' is known, but is in no selected sample's stack", pattern);
    return filter_no_function(profile, pattern, error);
}

struct report_tree *report_tree_create(const struct profile *profile,
                                       const struct report_tree_options *options, GError **error)
{
    AUTO(report_tree) report = g_new0(struct report_tree, 1);
    report->profile = profile;
    report->options = *options;
    report->shown = report->whole = call_tree_build(
        profile, &(struct call_tree_options){.thread_roots = options->thread_roots});
    g_autofree bool *functions =
        options->pattern ? focus_select_functions(profile, options->pattern) : NULL;
    struct selection selection = {options->pattern, functions};
    if (options->kind == REPORT_TREE_CALLERS)
        report->shown = call_tree_callers(report->whole, node_matches, &selection);
    else if (options->kind == REPORT_TREE_CALLEES)
        report->shown = call_tree_callees(report->whole, node_matches, &selection);
    if (options->pattern && call_tree_node(report->shown, 0)->total == 0) {
        explain_no_match(profile, options->pattern, error);
        return NULL;
    }
    call_tree_sort(report->shown, CALL_TREE_BY_TOTAL);
    return g_steal_pointer(&report);
}

void report_tree_destroy(struct report_tree *report)
{
    if (report->shown != report->whole)
        call_tree_destroy(report->shown);
    call_tree_destroy(report->whole);
    g_free(report);
}

static bool is_large(const struct report_tree *report, uint64_t samples)
{
    uint64_t all = call_tree_node(report->shown, 0)->total;
    return samples > 0 && 100.0 * samples >= report->options.least_percent * all;
}

static uint64_t total_from(const struct call_tree *tree, uint32_t id, size_t *count)
{
    uint64_t total = 0;
    for (*count = 0; id; id = call_tree_node(tree, id)->next_sibling, ++*count)
        total += call_tree_node(tree, id)->total;
    return total;
}

/* Whether a node, or else one line that sums it and its smaller siblings, is worth showing. */
static bool has_line(const struct report_tree *report, uint32_t id)
{
    size_t count;
    return id && (is_large(report, call_tree_node(report->shown, id)->total) ||
                  is_large(report, total_from(report->shown, id, &count)));
}

struct visit {
    uint32_t node;
    uint32_t depth;
    size_t indent;    /* bytes of the margin that belong to its parent */
    bool has_sibling; /* one was shown above it */
};

static void print_shares(const struct ink *ink, const struct report_tree *report, uint64_t total,
                         uint64_t self)
{
    uint64_t all = call_tree_node(report->whole, 0)->total;
    ink_print(ink, INK_PLAIN, "%7s ", FIGURE_SHARE(total, all));
    ink_print(ink, INK_FAINT, "%9s ", AMOUNT_CELL(report->profile, total));
    if (report->options.kind != REPORT_TREE_CALLERS)
        ink_print(ink, self > all / 20 ? INK_HOT : INK_PLAIN, "%7s ",
                  self ? FIGURE_SHARE(self, all) : "");
    fputc(' ', ink->stream);
}

/* Steps down a run of calls from a function to itself, and returns the samples taken in it. */
static uint64_t fold_recursion(const struct report_tree *report, struct visit *visit,
                               size_t *repeats)
{
    const struct call_node *node = call_tree_node(report->shown, visit->node);
    uint64_t self = node->self;
    for (*repeats = 1; node->first_child && visit->depth != report->options.depth; ++*repeats) {
        const struct call_node *child = call_tree_node(report->shown, node->first_child);
        if (child->frame->name != node->frame->name || has_line(report, child->next_sibling))
            break;
        *visit = (struct visit){.node = node->first_child, .depth = visit->depth + 1};
        node = child;
        self += node->self;
    }
    return self;
}

static void print_visit(const struct ink *ink, const struct report_tree *report, struct visit visit,
                        GString *margin, GArray *pending)
{
    const struct call_node *node = call_tree_node(report->shown, visit.node);
    bool is_rest = !is_large(report, node->total);
    bool is_last = is_rest || !has_line(report, node->next_sibling);
    bool branches = visit.has_sibling || !is_last;
    if (!is_last)
        g_array_append_vals(
            pending, &(struct visit){node->next_sibling, visit.depth, visit.indent, true}, 1);
    g_string_truncate(margin, visit.indent);
    const char *twig = !branches ? "" : is_last ? "└ " : "├ ";

    size_t count;
    if (is_rest) {
        print_shares(ink, report, total_from(report->shown, visit.node, &count), 0);
        ink_print(ink, INK_FAINT, "%s%s%s smaller ones\n", margin->str, twig, TEXT_COUNT(count));
        return;
    }
    print_shares(ink, report, node->total, fold_recursion(report, &visit, &count));
    ink_print(ink, INK_FAINT, "%s%s", margin->str, twig);
    fputs(node->frame->name, ink->stream);
    if (count > 1)
        ink_print(ink, INK_FAINT, "  up to %s deep", TEXT_COUNT(count));
    if (node->frame->inlined)
        ink_print(ink, INK_FAINT, "  inlined");
    fputc('\n', ink->stream);

    g_string_append(margin, !branches ? "" : is_last ? "  " : "│ ");
    uint32_t child = call_tree_node(report->shown, visit.node)->first_child;
    if (visit.depth != report->options.depth && has_line(report, child))
        g_array_append_vals(pending, &(struct visit){child, visit.depth + 1, margin->len, false},
                            1);
}

void report_tree_print(const struct ink *ink, const struct report_tree *report)
{
    const char *amount = amount_heading(report->profile);
    if (report->options.kind == REPORT_TREE_CALLERS)
        ink_print(ink, INK_TITLE, "%7s %9s  Function, then its callers\n", "Total", amount);
    else
        ink_print(ink, INK_TITLE, "%7s %9s %7s  Function, then what it calls\n", "Total", amount,
                  "Self");

    g_autoptr(GString) margin = g_string_new(NULL);
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(struct visit));
    uint32_t first = call_tree_node(report->shown, 0)->first_child;
    if (first)
        g_array_append_vals(pending, &(struct visit){.node = first, .depth = 1}, 1);
    while (pending->len > 0) {
        struct visit visit = g_array_index(pending, struct visit, pending->len - 1);
        g_array_set_size(pending, pending->len - 1);
        print_visit(ink, report, visit, margin, pending);
    }

    for (size_t id = 1; id < report->shown->nodes->len; id++) {
        if (!is_large(report, call_tree_node(report->shown, id)->total)) {
            ink_print(ink, INK_FAINT,
                      "\nBranches under %g%% of this tree are left out; --min 0 shows all.\n",
                      report->options.least_percent);
            break;
        }
    }
}

void report_tree_print_json(FILE *stream, const struct report_tree *report)
{
    static const char *const keys[] = {"tree", "callers", "callees"};
    const struct call_tree *tree = report->shown;
    g_autofree size_t *indexes = g_new0(size_t, tree->nodes->len);
    g_autofree uint32_t *depths = g_new0(uint32_t, tree->nodes->len);
    json_write_start(stream, info_json(report->profile), keys[report->options.kind]);
    for (size_t id = 1, written = 0; id < tree->nodes->len; id++) {
        const struct call_node *node = call_tree_node(tree, id);
        depths[id] = depths[node->parent] + 1;
        if (!is_large(report, node->total) ||
            (report->options.depth && depths[id] > report->options.depth))
            continue;
        indexes[id] = written;
        json_t *parent = node->parent ? json_integer(indexes[node->parent]) : NULL;
        json_t *row = json_pack("{s:s, s:o?, s:I}", "name", node->frame->name, "parent", parent,
                                "total", (json_int_t)node->total);
        if (report->options.kind != REPORT_TREE_CALLERS)
            json_object_set_new(row, "self", json_integer(node->self));
        json_write_element(stream, row, written++ == 0);
    }
    json_write_end(stream);
}
