/*
 * Callgrind's format: each function's own cost by instruction, and the cost of the calls that it
 * makes. An inlined call is a call, so that functions have the totals that they have in a report.
 */
#include <inttypes.h>
#include <string.h>

#include "base/containers/each.h"
#include "base/containers/search.h"
#include "export/export.h"
#include "export/function_list.h"
#include "export/sums.h"
#include "view/stack_walk.h"

/* The own cost of a place in a function, or the cost of what it calls there. */
struct cost {
    uint32_t function;
    uint32_t callee; /* one more than its index; 0 for an own cost */
    uint32_t source;
    uint32_t depth; /* how often the stack at hand holds it */
    uint64_t address;
    uint64_t calls; /* samples that went through it, since calls were not counted */
    uint64_t values[];
};

/* A frame of the stack at hand. */
struct step {
    uint32_t stack, function, location, source;
    uint32_t call; /* the index of the cost that led to it */
};

struct graph {
    const struct profile *profile;
    struct measures measures;
    const uint64_t *self, *total; /* for each stack, a value for each measure */
    struct function_list functions;
    GArray *costs;
    struct row_table cost_ids;
    GArray *path;   /* of steps */
    GArray *depths; /* for each function, how often the path holds it */
    GArray *frames; /* scratch */
};

static struct cost *cost_at(const struct graph *graph, size_t index)
{
    return (void *)(graph->costs->data + index * g_array_get_element_size(graph->costs));
}

static const struct step *last_step(const struct graph *graph)
{
    return &g_array_index(graph->path, struct step, graph->path->len - 1);
}

/* At the last step. Returns its index. */
static uint32_t find_cost(struct graph *graph, uint32_t callee)
{
    const struct step *step = last_step(graph);
    uint32_t *id =
        row_table_slot(&graph->cost_ids, step->location, (uint64_t)step->source << 32 | callee);
    if (!*id) {
        const struct profile_location *place = profile_location(graph->profile, step->location);
        *id = g_array_set_size(graph->costs, graph->costs->len + 1)->len;
        *cost_at(graph, *id - 1) = (struct cost){
            step->function, callee, step->source,
            .address = profile_code(graph->profile, place->code)->address + place->offset};
    }
    return *id - 1;
}

static void add_values(const struct graph *graph, struct cost *cost, const uint64_t *by_stack,
                       size_t stack)
{
    for (size_t i = 0; i < graph->measures.count; i++)
        cost->values[i] += by_stack[stack * graph->measures.count + i];
}

/* Readers add up the calls to a function, so only the outermost of a recursion bears the cost. */
static void enter(void *context, uint32_t stack, bool is_sampled)
{
    struct graph *graph = context;
    uint32_t location = profile_stack(graph->profile, stack)->location;
    frame_expand(graph->profile, location, g_array_set_size(graph->frames, 0));
    FOR_EACH_IN (graph->frames, struct frame, frame) {
        uint32_t function = function_list_add(&graph->functions, frame);
        struct step step = {stack, function, location, frame->source,
                            find_cost(graph, function + 1)};
        struct cost *call = cost_at(graph, step.call);
        g_array_set_size(graph->depths, graph->functions.functions->len);
        if (g_array_index(graph->depths, uint32_t, function)++ == 0)
            add_values(graph, call, graph->total, stack);
        if (call->depth++ == 0)
            call->calls += graph->total[stack * graph->measures.count];
        g_array_append_val(graph->path, step);
    }
    if (is_sampled)
        add_values(graph, cost_at(graph, find_cost(graph, 0)), graph->self, stack);
}

static void leave(void *context, uint32_t stack)
{
    struct graph *graph = context;
    for (const struct step *step; (step = last_step(graph))->stack == stack;) {
        cost_at(graph, step->call)->depth--;
        g_array_index(graph->depths, uint32_t, step->function)--;
        g_array_set_size(graph->path, graph->path->len - 1);
    }
}

static int compare_costs(const void *a, const void *b)
{
    const struct cost *left = a, *right = b;
    return COMPARE(left->function, right->function) ?: COMPARE(left->address, right->address);
}

/* Each kind of name has numbers of its own. */
struct names {
    struct text_table objects, files, functions;
};

static void write_name(FILE *stream, const char *key, struct text_table *numbers, const char *name)
{
    name = *name ? name : "???";
    uint32_t known = numbers->count;
    uint32_t number = text_table_number(text_table_add(numbers, name, strlen(name)));
    if (number > known)
        fprintf(stream, "%s=(%u) %s\n", key, number, name);
    else
        fprintf(stream, "%s=(%u)\n", key, number);
}

/* For the function that follows, or with a `caller` for the one that it calls. */
static void write_function(const struct graph *graph, struct names *names, uint32_t index,
                           const struct listed_function *caller, FILE *stream)
{
    const struct listed_function *listed = function_list_get(&graph->functions, index);
    write_name(stream, caller ? "cob" : "ob", &names->objects,
               profile_module(graph->profile, listed->function->module)->path);
    if (!caller || !g_str_equal(caller->file, listed->file))
        write_name(stream, caller ? "cfi" : "fl", &names->files, listed->file);
    write_name(stream, caller ? "cfn" : "fn", &names->functions,
               listed->frame.function ? listed->label : "[all]");
}

static void write_values(const struct graph *graph, const uint64_t *values, FILE *stream)
{
    for (size_t i = 0; i < graph->measures.count; i++)
        fprintf(stream, " %" PRIu64, values[i]);
    fputc('\n', stream);
}

static void write_costs(const struct graph *graph, FILE *stream)
{
    struct names names = {0};
    const struct cost *last = NULL;
    for (size_t i = 0; i < graph->costs->len; i++) {
        const struct cost *cost = cost_at(graph, i);
        const struct listed_function *owner = function_list_get(&graph->functions, cost->function);
        if (!last || last->function != cost->function) {
            fputc('\n', stream);
            write_function(graph, &names, cost->function, NULL, stream);
        }
        last = cost;
        if (cost->callee) {
            write_function(graph, &names, cost->callee - 1, owner, stream);
            fprintf(stream, "calls=%" PRIu64 " 0 0\n", MAX(cost->calls, 1));
        }
        /* Readers would split the function in two at a line of another file. */
        const struct profile_source *source = profile_source(graph->profile, cost->source);
        fprintf(stream, "0x%" PRIx64 " %u", cost->address,
                g_str_equal(source->file, owner->file) ? source->line : 0);
        write_values(graph, cost->values, stream);
    }
    text_table_clear(&names.objects);
    text_table_clear(&names.files);
    text_table_clear(&names.functions);
}

static void write_head(const struct graph *graph, FILE *stream)
{
    fprintf(stream,
            "# callgrind format\nversion: 1\ncreator: jitscope " JITSCOPE_VERSION "\ncmd: %s\n"
            "positions: instr line\nevents:",
            graph->profile->info.command);
    for (size_t i = 0; i < graph->measures.count; i++) {
        const struct measure *measure = &graph->measures.items[i];
        g_autofree char *name = g_strdup(measure->name);
        fprintf(stream, " %s%s", g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_'),
                g_str_equal(measure->unit, "nanoseconds") ? "_ns" : "");
    }
    fputs("\nsummary:", stream);
    write_values(graph, graph->total, stream);
}

static bool write_callgrind(const struct profile *profile,
                            G_GNUC_UNUSED const struct export_options *options, FILE *stream,
                            G_GNUC_UNUSED GError **error)
{
    struct measures measures = measures_of(profile);
    g_autofree uint64_t *self = g_new0(uint64_t, measures.count * profile->stacks->len);
    FOR_EACH_SAMPLE (profile, sample)
        measures_add(profile, sample, &self[measures.count * sample->stack]);
    g_autofree uint64_t *total = stack_totals(profile, self, measures.count);
    g_autoptr(GArray) costs =
        g_array_new(false, true, sizeof(struct cost) + measures.count * sizeof(uint64_t));
    g_autoptr(GArray) path = g_array_new(false, false, sizeof(struct step));
    g_autoptr(GArray) depths = g_array_new(false, true, sizeof(uint32_t));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    struct graph graph = {profile, measures, self, total,  function_list_create(profile),
                          costs,   {0},      path, depths, frames};
    /* One function stands above all, since readers miscount a root that is also called. */
    struct step root = {.function = function_list_add(&graph.functions, &(struct frame){0})};
    g_array_append_val(path, root);
    stack_walk(profile, (struct stack_visitor){enter, leave, &graph});
    row_table_clear(&graph.cost_ids);
    g_array_sort(costs, compare_costs);
    write_head(&graph, stream);
    write_costs(&graph, stream);
    function_list_clear(&graph.functions);
    return true;
}

const struct export_format format_callgrind = {
    .name = "callgrind",
    .extensions = {".callgrind"},
    .write = write_callgrind,
};
