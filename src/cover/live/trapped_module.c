#include "cover/live/trapped_module.h"

#include "base/error.h"
#include "cover/analysis/describe.h"
#include "cover/analysis/selection.h"
#include "coverage/coverage.h"

static void clear_function(void *function)
{
    map_function_clear(function);
}

struct trapped_module *trapped_module_create(const char *path, const char *build_id, uint64_t base)
{
    struct trapped_module *module = g_new(struct trapped_module, 1);
    *module = (struct trapped_module){
        .path = g_strdup(path),
        .build_id = g_strdup(build_id),
        .base = base,
        .functions = g_array_new(false, false, sizeof(struct map_function)),
        .hits = g_array_new(false, true, 1),
        .traps = g_array_new(false, false, sizeof(struct trap)),
    };
    g_array_set_clear_func(module->functions, clear_function);
    map_values_init(&module->values, false);
    g_array_set_size(module->hits, module->values.counter_count);
    return module;
}

void trapped_module_destroy(struct trapped_module *module)
{
    if (!module)
        return;
    g_free(module->path);
    g_free(module->build_id);
    map_values_clear(&module->values);
    g_array_unref(module->functions);
    g_array_unref(module->hits);
    g_array_unref(module->traps);
    g_free(module);
}

uint32_t trapped_module_add_trap(struct trapped_module *module, GArray *traps, uint64_t address,
                                 const uint8_t *bytes, size_t size)
{
    struct trap trap = {address, map_values_add_counter(&module->values),
                        .size = MIN(size, TRAP_CHECKED_BYTES)};
    memcpy(trap.bytes, bytes, trap.size);
    g_array_append_val(traps, trap);
    g_array_set_size(module->hits, module->values.counter_count);
    return trap.counter;
}

/* The program's own breakpoints get none, as we could not tell the two apart. */
static void plan_traps(struct trapped_module *module, const struct program *program,
                       struct plan *plan)
{
    const struct instruction_mover *mover = program->binary->arch->mover;
    for (uint32_t i = 0; i < program->blocks->len; i++) {
        const struct step *first = program_step(program, program_block(program, i)->first_step);
        const uint8_t *bytes = binary_at(program->binary, first->address).next;
        if (memcmp(bytes, mover->trap, mover->trap_size) != 0)
            plan->sites[i][SITE_BODY] = trapped_module_add_trap(
                module, module->traps, first->address, bytes, first->length);
    }
}

static void ignore_progress(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const char *stage,
                            G_GNUC_UNUSED uint64_t done, G_GNUC_UNUSED uint64_t total)
{
}

struct trapped_module *trapped_module_from_file(const struct elf_image *image,
                                                struct watch_choice choice, GError **error)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", image->fd);
    AUTO(binary) binary = binary_open(path, error);
    if (!binary)
        return NULL;
    elf_image_copy_origin(binary->image, image);
    const struct progress progress = {ignore_progress, NULL};
    AUTO(program) program = program_discover(binary, progress);
    g_autoptr(GPtrArray) codes = describe_functions(program, progress);
    for (uint32_t i = 0; i < codes->len; i++)
        program_function(program, i)->is_selected =
            selection_has(choice.only, choice.except, &((struct code *)codes->pdata[i])->function);
    program->stays = true;
    program_analyse(program);

    struct trapped_module *module =
        trapped_module_create(image->path, binary->build_id, binary->start);
    AUTO_CLEAR(plan) plan;
    plan_init(&plan, program, false);
    plan_traps(module, program, &plan);
    for (uint32_t i = 0; i < codes->len; i++) {
        struct map_function function = describe_function(program, &plan, i, codes->pdata[i]);
        g_array_append_val(module->functions, function);
    }
    return module;
}

void trapped_module_skip_last(struct trapped_module *module, const char *reason)
{
    struct map_function *last =
        &g_array_index(module->functions, struct map_function, module->functions->len - 1);
    last->skipped = reason;
    g_array_set_size(last->blocks, 0);
}

void trapped_module_set_late(struct trapped_module *module)
{
    FOR_EACH_IN (module->functions, struct map_function, function)
        function->flags |= COVERAGE_FUNCTION_LATE;
}

/* Generated code has several entries, some of which can have no trap. */
static uint32_t any_block(const struct trapped_module *module, const struct map_function *function)
{
    uint32_t value = 0;
    FOR_EACH_IN (function->blocks, struct map_block, block)
        if (block->value && (!value || module->hits->data[block->value]))
            value = block->value;
    return value;
}

static void forget_unreached(const struct trapped_module *module, struct map_function *function)
{
    const char *hits = module->hits->data;
    function->entries = hits[function->entries] ? function->entries : 0;
    FOR_EACH_IN (function->blocks, struct map_block, block) {
        block->value = hits[block->value] ? block->value : 0;
        block->taken = hits[block->taken / 2] ? block->taken : 0;
        block->not_taken = hits[block->not_taken / 2] ? block->not_taken : 0;
    }
}

void trapped_module_write(struct trapped_module *module, FILE *stream)
{
    AUTO(map_writer) writer =
        map_writer_create(module->path, module->build_id, module->base, arch_host());
    FOR_EACH_IN (module->functions, struct map_function, function) {
        if (function->code->kind != CODE_NATIVE)
            function->entries = any_block(module, function);
        if (module->was_abandoned)
            forget_unreached(module, function);
        map_writer_add(writer, function);
    }
    struct coverage_identity identity;
    g_autoptr(GBytes) map = map_writer_finish(writer, &module->values, &identity);
    g_autoptr(GBytes) hits = g_bytes_new_static(module->hits->data, module->hits->len);
    coverage_write_module(stream, identity, map, hits);
}
