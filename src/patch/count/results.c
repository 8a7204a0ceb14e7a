#include "patch/count/results.h"

#include "base/clock.h"
#include "code/elf/names.h"
#include "code/elf/parts.h"
#include "cover/analysis/map_writer.h"
#include "coverage/coverage.h"

/* Each count that is known gets a counter of its own in the file. */
struct module {
    char *path, *build_id;
    uint64_t base;
    struct map_values values;
    GArray *counters, *functions;
};

struct count_results {
    GPtrArray *modules;
    uint64_t start;
};

static void destroy_module(void *pointer)
{
    g_autofree struct module *module = pointer;
    g_free(module->path);
    g_free(module->build_id);
    map_values_clear(&module->values);
    g_array_unref(module->counters);
    g_array_unref(module->functions);
}

struct count_results *count_results_create(void)
{
    struct count_results *results = g_new(struct count_results, 1);
    *results = (struct count_results){g_ptr_array_new_with_free_func(destroy_module), clock_now()};
    return results;
}

void count_results_destroy(struct count_results *results)
{
    g_ptr_array_unref(results->modules);
    g_free(results);
}

uint64_t count_results_start(const struct count_results *results)
{
    return results->start;
}

static void clear_function(void *function)
{
    map_function_clear(function);
}

static uint64_t lowest_address(const struct elf_image *file)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD)
            return segment.p_vaddr;
    return 0;
}

static struct module *module_of(struct count_results *results, const struct count_result *result)
{
    const char *path = result->file ? result->file->path : result->code->module ?: "JIT";
    const char *build_id = result->file ? result->file->build_id : NULL;
    for (size_t i = 0; i < results->modules->len; i++) {
        struct module *module = results->modules->pdata[i];
        if (g_str_equal(module->path, path) && g_strcmp0(module->build_id, build_id) == 0)
            return module;
    }
    struct module *module = g_new(struct module, 1);
    *module = (struct module){g_strdup(path), g_strdup(build_id), UINT64_MAX,
                              .counters = g_array_new(false, true, sizeof(uint64_t)),
                              .functions = g_array_new(false, false, sizeof(struct map_function))};
    g_array_set_clear_func(module->functions, clear_function);
    map_values_init(&module->values, true);
    g_array_set_size(module->counters, module->values.counter_count);
    g_ptr_array_add(results->modules, module);
    return module;
}

static void mark_inexact(const struct module *module)
{
    g_array_index(module->counters, uint64_t, COVERAGE_SHARED_COUNTER) = 1;
}

/* A count is negative if a thread ended in the middle of the function. */
static uint32_t value_of(struct module *module, const struct flow_edge *edge)
{
    if (!edge || !edge->is_known)
        return 0;
    if (edge->count < 0)
        mark_inexact(module);
    g_array_append_val(module->counters, (uint64_t){MAX(edge->count, 0)});
    return map_values_add_counter(&module->values);
}

static bool is_known(const struct flow_edge *edge)
{
    return edge && edge->is_known;
}

/* A runtime's pinned entry has ways in and out that we cannot tell apart, but then comes a gateway.
 */
static const struct flow_edge *find_entries(const struct probe_plan *plan)
{
    const struct flow_edge *edge = probe_plan_edge(plan, 0, WAY_FROM_OUTSIDE);
    for (uint32_t i = 0; !is_known(edge) && i != DISASM_NONE;
         i = segments_get(&plan->segments, i)->next)
        edge = probe_plan_edge(plan, i, WAY_GATEWAY);
    return edge;
}

/* Whether the segment after one is shown in the same block. */
static bool is_continued(const struct probe_plan *plan, uint32_t index)
{
    const struct segments *segments = &plan->segments;
    const struct segment *segment = segments_get(segments, index);
    if (segment->next == DISASM_NONE || segment[1].is_entry)
        return false;
    const struct disasm_item *last = segment_last(segments, segment);
    bool are_both_known = is_known(probe_plan_edge(plan, index, WAY_BODY)) &&
                          is_known(probe_plan_edge(plan, index + 1, WAY_BODY));
    return last->block == last[1].block && last->instruction.flow != FLOW_CALL &&
           !(segment->may_leave && are_both_known);
}

static bool is_filler(const struct segments *segments, uint32_t first_item, uint32_t end_item)
{
    for (uint32_t i = first_item; i < end_item; i++) {
        const struct instruction *step = &disasm_item(segments->disasm, i)->instruction;
        if (!(step->flags & INSTRUCTION_NOP) && step->flow != FLOW_TRAP)
            return false;
    }
    return true;
}

static void describe_blocks(struct module *module, const struct probe_plan *plan, GArray *blocks)
{
    const struct segments *segments = &plan->segments;
    for (uint32_t first = 0, last; first < segments->list->len; first = last + 1) {
        const struct flow_edge *body = probe_plan_edge(plan, first, WAY_BODY);
        for (last = first; is_continued(plan, last); last++)
            body = is_known(body) ? body : probe_plan_edge(plan, last + 1, WAY_BODY);
        const struct segment *head = segments_get(segments, first),
                             *tail = segments_get(segments, last);
        if (is_filler(segments, head->first_item, tail->first_item + tail->item_count))
            continue;
        const struct disasm_item *start = segment_item(segments, head, 0),
                                 *end = segment_last(segments, tail);
        struct map_block block = {start->offset, end->offset + end->size - start->offset,
                                  value_of(module, body),
                                  .is_branch = end->instruction.flow == FLOW_BRANCH};
        if (block.is_branch) {
            block.taken = 2 * value_of(module, probe_plan_edge(plan, last, WAY_TARGET));
            block.not_taken = 2 * value_of(module, probe_plan_edge(plan, last, WAY_NEXT));
        }
        g_array_append_val(blocks, block);
    }
}

/* A native function is stored at its address in its file, as `instrument` stores it. */
static struct code *code_to_store(const struct count_result *result)
{
    if (!result->file)
        return image_retain(result->code);
    uint64_t start = result->code->address - result->bias;
    struct code *code = elf_names_range(result->file, start, start + result->code->size);
    code_complete(code, elf_image_memory(result->file));
    return code;
}

void count_results_add(struct count_results *results, const struct count_result *result,
                       const struct probe_plan *plan)
{
    struct module *module = module_of(results, result);
    struct map_function function = {code_to_store(result), g_intern_string(result->skipped),
                                    .flags = result->is_late ? COVERAGE_FUNCTION_LATE : 0,
                                    .blocks = g_array_new(false, false, sizeof(struct map_block))};
    if (!result->skipped) {
        function.entries = value_of(module, find_entries(plan));
        describe_blocks(module, plan, function.blocks);
    }
    if (result->is_inexact)
        mark_inexact(module);
    module->base =
        result->file ? lowest_address(result->file) : MIN(module->base, function.code->address);
    g_array_append_val(module->functions, function);
}

size_t count_results_write(struct count_results *results, FILE *stream)
{
    size_t count = 0;
    for (size_t i = 0; i < results->modules->len; i++) {
        struct module *module = results->modules->pdata[i];
        AUTO(map_writer) writer =
            map_writer_create(module->path, module->build_id, module->base, arch_host());
        FOR_EACH_IN (module->functions, struct map_function, function)
            map_writer_add(writer, function);
        struct coverage_identity identity;
        g_autoptr(GBytes) map = map_writer_finish(writer, &module->values, &identity);
        g_autoptr(GBytes) counters =
            g_bytes_new_static(module->counters->data, module->counters->len * sizeof(uint64_t));
        coverage_write_module(stream, identity, map, counters);
        count += module->functions->len;
    }
    return count;
}
