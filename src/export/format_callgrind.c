/*
 * Callgrind's format: each function's own cost by instruction, and the cost of the calls that it
 * makes. An inlined call is a call, so that functions have the totals that they have in a report.
 */
#include <inttypes.h>
#include <string.h>

#include "base/search.h"
#include "export/export.h"
#include "export/function_list.h"
#include "export/sums.h"

/* The own cost of a place in a function, or the cost of what it calls there. */
struct cost {
    uint32_t function;
    uint32_t callee; /* one more than its index; 0 for an own cost */
    uint32_t source;
    uint64_t address;
    uint64_t calls;  /* samples that went through it, since calls were not counted */
    size_t last_sum; /* one more than the index of the last that did */
    uint64_t values[];
};

struct graph {
    const struct profile *profile;
    struct measures measures;
    struct function_list functions;
    GPtrArray *costs;
    struct id_table cost_ids;
    struct id_table last_sums; /* for each function, as in a cost */
};

struct step {
    uint32_t function, location, source;
};

static struct cost *find_cost(struct graph *graph, struct step step, uint32_t callee)
{
    uint32_t *id =
        id_table_slot(&graph->cost_ids, (uint64_t)step.location << 32 | step.source, callee);
    if (!*id) {
        const struct profile_location *place = profile_location(graph->profile, step.location);
        struct cost *cost = g_malloc0(sizeof *cost + graph->measures.count * sizeof *cost->values);
        *cost = (struct cost){step.function, callee, step.source,
                              .address = profile_code(graph->profile, place->code)->address +
                                         place->offset};
        g_ptr_array_add(graph->costs, cost);
        *id = graph->costs->len;
    }
    return graph->costs->pdata[*id - 1];
}

static void add_values(const struct graph *graph, uint64_t *values, const struct sum *sum)
{
    for (size_t i = 0; i < graph->measures.count; i++)
        values[i] += sum->values[i];
}

/* Innermost first. The last stands for all, since readers miscount a root that is also called. */
static GArray *list_steps(struct graph *graph, uint32_t stack)
{
    GArray *steps = g_array_new(false, false, sizeof(struct step));
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
    for (; stack; stack = profile_stack(graph->profile, stack)->caller) {
        uint32_t location = profile_stack(graph->profile, stack)->location;
        frame_expand(graph->profile, location, g_array_set_size(frames, 0));
        for (size_t i = frames->len; i-- > 0;) {
            const struct frame *frame = &g_array_index(frames, struct frame, i);
            struct step step = {function_list_add(&graph->functions, frame), location,
                                frame->source};
            g_array_append_val(steps, step);
        }
    }
    struct step root = {.function = function_list_add(&graph->functions, &(struct frame){0})};
    return g_array_append_val(steps, root);
}

/* Readers add up the calls to a function, so only the outermost of a recursion bears the cost. */
static void add_sum(struct graph *graph, const struct sum *sum, size_t number)
{
    g_autoptr(GArray) list = list_steps(graph, sum->first.stack);
    const struct step *steps = (const void *)list->data;
    for (size_t i = list->len; i-- > 0;) {
        *id_table_slot(&graph->last_sums, steps[i].function, 0) = number;
        struct cost *cost = find_cost(graph, steps[i], i ? steps[i - 1].function + 1 : 0);
        if (i == 0 || id_table_get(&graph->last_sums, steps[i - 1].function, 0) != number)
            add_values(graph, cost->values, sum);
        cost->calls += cost->last_sum != number ? sum->values[0] : 0;
        cost->last_sum = number;
    }
}

static int compare_costs(const void *a, const void *b)
{
    const struct cost *left = *(struct cost *const *)a, *right = *(struct cost *const *)b;
    return COMPARE(left->function, right->function) ?: COMPARE(left->address, right->address);
}

/* Each kind of name has numbers of its own. */
struct names {
    GHashTable *objects, *files, *functions;
};

static void write_name(FILE *stream, const char *key, GHashTable *numbers, const char *name)
{
    name = *name ? name : "???";
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
    if (number) {
        fprintf(stream, "%s=(%u)\n", key, number);
        return;
    }
    number = g_hash_table_size(numbers) + 1;
    g_hash_table_insert(numbers, (char *)name, GUINT_TO_POINTER(number));
    fprintf(stream, "%s=(%u) %s\n", key, number, name);
}

/* For the function that follows, or with a `caller` for the one that it calls. */
static void write_function(const struct graph *graph, const struct names *names, uint32_t index,
                           const struct listed_function *caller, FILE *stream)
{
    const struct listed_function *listed = function_list_get(&graph->functions, index);
    write_name(stream, caller ? "cob" : "ob", names->objects,
               profile_module(graph->profile, listed->function->module)->path);
    if (!caller || !g_str_equal(caller->file, listed->file))
        write_name(stream, caller ? "cfi" : "fl", names->files, listed->file);
    write_name(stream, caller ? "cfn" : "fn", names->functions,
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
    g_autoptr(GHashTable) objects = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
    struct names names = {objects, files, functions};
    const struct cost *last = NULL;
    for (size_t i = 0; i < graph->costs->len; i++) {
        const struct cost *cost = graph->costs->pdata[i];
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
}

static void write_head(const struct graph *graph, const uint64_t *totals, FILE *stream)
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
    write_values(graph, totals, stream);
}

static bool write_callgrind(const struct profile *profile,
                            G_GNUC_UNUSED const struct export_options *options, FILE *stream,
                            G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) costs = g_ptr_array_new_with_free_func(g_free);
    struct graph graph = {profile, measures_of(profile), function_list_create(profile),
                          .costs = costs};
    g_autoptr(GPtrArray) sums = sums_create(profile, false);
    uint64_t totals[MAX_MEASURES] = {0};
    for (size_t i = 0; i < sums->len; i++) {
        add_sum(&graph, sums->pdata[i], i + 1);
        add_values(&graph, totals, sums->pdata[i]);
    }
    g_ptr_array_sort(costs, compare_costs);
    write_head(&graph, totals, stream);
    write_costs(&graph, stream);
    function_list_clear(&graph.functions);
    id_table_clear(&graph.cost_ids);
    id_table_clear(&graph.last_sums);
    return true;
}

const struct export_format format_callgrind = {
    .name = "callgrind",
    .extensions = {".callgrind"},
    .write = write_callgrind,
};
