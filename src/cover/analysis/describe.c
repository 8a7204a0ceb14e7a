#include "cover/analysis/describe.h"

#include "code/elf/names.h"

GPtrArray *describe_functions(const struct program *program, struct progress progress)
{
    GPtrArray *codes = g_ptr_array_new_with_free_func(image_release);
    FOR_EACH_IN (program->functions, struct function, function) {
        progress.report(progress.context, "naming", codes->len, program->functions->len);
        struct code *code = elf_names_range(program->binary->image, function->start, function->end);
        code->bytes = g_bytes_new(binary_at(program->binary, function->start).next, code->size);
        g_ptr_array_add(codes, code);
    }
    return codes;
}

/* Without a value of its own, a way out was taken if it is the only way to a block that ran. */
static uint32_t way_out(const struct program *program, const struct plan *plan, uint32_t value,
                        uint32_t to)
{
    if (value || to == OUTSIDE)
        return 2 * value;
    const struct block *block = program_block(program, to);
    bool is_only_way = block->predecessors == 1 && !block->is_entry && !block->is_landing;
    return 2 * plan->sites[to][SITE_BODY] + (is_only_way ? 0 : COVERAGE_AT_MOST);
}

static struct map_block describe_block(const struct program *program, const struct plan *plan,
                                       uint32_t index)
{
    const struct block *block = program_block(program, index);
    const struct step *last = program_last_step(program, block);
    uint64_t start = program_step(program, block->first_step)->address;
    const uint32_t *sites = plan->sites[index];
    return (struct map_block){
        .offset = start - program_function(program, block->function)->start,
        .size = last->address + last->length - start,
        .value = sites[SITE_BODY],
        .is_branch = last->flow == FLOW_BRANCH,
        .taken = way_out(program, plan, sites[SITE_TARGET], block->target),
        .not_taken = way_out(program, plan, sites[SITE_NEXT], block->next),
    };
}

static void clear_reference(void *reference)
{
    g_free((char *)((struct profile_reference *)reference)->name);
}

static GArray *name_references(const struct program *program, const struct function *function)
{
    GArray *references = g_array_new(false, false, sizeof(struct profile_reference));
    g_array_set_clear_func(references, clear_reference);
    FOR_EACH_STEP (program, function, step) {
        if (!step->is_relative || step->kind == OPERAND_PAGE ||
            (step->value >= function->start && step->value < function->end))
            continue;
        char *name = elf_names_describe(program->binary->image, step->value);
        if (name)
            g_array_append_vals(references, &(struct profile_reference){step->value, name}, 1);
    }
    return references;
}

struct map_function describe_function(const struct program *program, const struct plan *plan,
                                      uint32_t index, struct code *code)
{
    const struct function *own = program_function(program, index);
    struct map_function function = {
        .code = image_retain(code),
        .skipped = own->skipped,
        .blocks = g_array_new(false, false, sizeof(struct map_block)),
        .references = own->skipped ? NULL : name_references(program, own),
    };
    for (uint32_t i = 0; i < own->block_count; i++) {
        struct map_block block = describe_block(program, plan, own->first_block + i);
        g_array_append_val(function.blocks, block);
    }
    if (own->block_count) {
        const uint32_t *sites = plan->sites[own->first_block];
        function.entries = sites[SITE_ENTRY] ?: sites[SITE_BODY];
    }
    return function;
}
