/*
 * Blocks keep their order. A function's old address stays its address, and jumps to a check that
 * the thread has its lane: a new thread or a signal handler can only come in that way. Moved code
 * calls moved code directly, past the check.
 */
#include "cover/instrument/copy.h"

#include "cover/instrument/probe_layout.h"

enum block_label {
    LABEL_BODY,
    LABEL_LANDING,
    LABEL_DETOUR, /* the probe of its taken branch */
    LABEL_FORKED,
    LABEL_RESUME,
    BLOCK_LABEL_COUNT,
};

enum {
    FUNCTION_ALIGNMENT = 16,
};

uint32_t copy_label(const struct copy *copy, const struct function *function,
                    enum function_label label)
{
    return copy->function_labels +
           (function - program_function(copy->program, 0)) * FUNCTION_LABEL_COUNT + label;
}

static uint32_t block_label(const struct copy *copy, uint32_t block, enum block_label label)
{
    return copy->block_labels + block * BLOCK_LABEL_COUNT + label;
}

static const struct step *first_step(const struct copy *copy, uint32_t block)
{
    return program_step(copy->program, program_block(copy->program, block)->first_step);
}

uint64_t copy_landing(const struct copy *copy, const struct step *step)
{
    return assembly_address(copy->assembly, block_label(copy, step->block, LABEL_LANDING));
}

/* Where a call of an address is to go. */
static struct referent callee_at(const struct copy *copy, uint64_t address)
{
    const struct function *function = program_function_at(copy->program, address);
    bool has_moved = function && !function->skipped && function->start == address;
    return has_moved ? AT_LABEL(copy_label(copy, function, LABEL_ENTRY)) : AT_ADDRESS(address);
}

static struct referent destination_of(const struct copy *copy, const struct step *step)
{
    uint32_t target = program_block(copy->program, step->block)->target;
    if (target != OUTSIDE)
        return AT_LABEL(block_label(copy, target, LABEL_BODY));
    const struct binary_pointer *import = program_import(copy->program, step);
    const struct function *own = import ? program_function_at(copy->program, import->value) : NULL;
    if (own && !own->skipped && own->is_head && own->stub == step->value)
        return AT_LABEL(copy_label(copy, own, LABEL_FROM_STUB));
    return callee_at(copy, step->value);
}

/* `before` is the instruction that runs next, or NULL if that is in another function. */
static void put_probe(const struct copy *copy, uint32_t block, enum site site, uint64_t origin,
                      const struct step *before)
{
    assembly_set_origin(copy->assembly, origin, 0);
    if (!plan_has_probe(copy->plan, block, site))
        return;
    const struct map_values *values = &copy->plan->values;
    uint64_t byte = copy->plan->sites[block][site] * map_values_counter_size(values);
    struct referent counter = {copy->lanes, probe_counter_offset(byte)};
    if (values->has_counts)
        copy->program->prober->count(copy->assembly, counter,
                                     !before || before->marks & STEP_FLAGS_LIVE);
    else
        copy->program->prober->mark(copy->assembly, counter);
}

static void put_step(const struct copy *copy, const struct step *step, struct referent referent)
{
    struct instruction instruction = {.address = step->address, .length = step->length};
    struct instruction_operand operand = {.kind = step->kind,
                                          .is_relative = step->is_relative,
                                          .offset = step->offset,
                                          .size = step->size};
    const uint8_t *bytes = binary_at(copy->program->binary, step->address).next;
    if (step->is_relative || referent.label)
        assembly_redirect(copy->assembly, &instruction, bytes, &operand, referent);
    else
        assembly_move(copy->assembly, &instruction, bytes);
}

static const struct step *step_at(const struct copy *copy, uint64_t address)
{
    return program_step_at(copy->program, program_function_at(copy->program, address), address);
}

static void put_target_probe(const struct copy *copy, const struct step *jump)
{
    bool is_call = !binary_is_code(copy->program->binary, jump->value);
    put_probe(copy, jump->block, SITE_TARGET, jump->address,
              is_call ? &(struct step){0} : step_at(copy, jump->value));
}

static void put_table_load(const struct copy *copy, const struct step *load)
{
    const struct program *program = copy->program;
    assembly_set_origin(copy->assembly, load->address, 0);
    program->prober->redirect_load(
        copy->assembly, binary_at(program->binary, load->address).next, load->length,
        (struct referent){copy->tables, load->value - program->tables.start});
}

static void put_instruction(const struct copy *copy, const struct step *step)
{
    bool has_probe =
        step_jumps_directly(step) && plan_has_probe(copy->plan, step->block, SITE_TARGET);
    if (has_probe && step->flow == FLOW_JUMP)
        put_target_probe(copy, step);
    if (has_probe && step->flow == FLOW_BRANCH)
        put_step(copy, step, AT_LABEL(block_label(copy, step->block, LABEL_DETOUR)));
    else if (step_has_target(step))
        put_step(copy, step, destination_of(copy, step));
    else if (step->marks & STEP_READS_TABLE)
        put_table_load(copy, step);
    else if (!(step->flags & INSTRUCTION_NOP))
        put_step(copy, step, AT_ADDRESS(step->value));
}

/* The child must leave its parent's counters before it counts anything. */
static bool may_fork(const struct copy *copy, const struct step *step)
{
    static const char *const names[] = {"fork",    "_Fork",  "__fork",  "__libc_fork",
                                        "forkpty", "daemon", "syscall", NULL};
    if (step->flow != FLOW_CALL)
        return false;
    const struct binary_pointer *import = program_import(copy->program, step);
    const struct function *callee = program_function_at(copy->program, step->value);
    return import ? import->name && g_strv_contains(names, import->name) : callee && callee->forks;
}

static bool is_fallen_into(const struct copy *copy, uint32_t index)
{
    const struct block *block = program_block(copy->program, index);
    return program_function(copy->program, block->function)->first_block == index ||
           block[-1].next == index;
}

static void put_landing(const struct copy *copy, uint32_t index)
{
    const struct step *first = first_step(copy, index);
    assembly_bind(copy->assembly, block_label(copy, index, LABEL_LANDING));
    assembly_set_origin(copy->assembly, first->address, 0);
    if (first->flags & INSTRUCTION_LANDING && plan_has_probe(copy->plan, index, SITE_LANDING))
        assembly_insert(copy->assembly, copy->program->prober->landing, first->length);
    put_probe(copy, index, SITE_LANDING, first->address, first);
}

static bool lands_by_detour(const struct copy *copy, uint32_t index)
{
    return plan_has_probe(copy->plan, index, SITE_LANDING) && is_fallen_into(copy, index);
}

static const struct step *place_for_probe(const struct copy *copy, const struct block *block)
{
    const struct step *fallback = NULL;
    FOR_EACH_STEP (copy->program, block, step) {
        if (step->flags & INSTRUCTION_LANDING || step->marks & STEP_IS_EXCLUSIVE)
            continue;
        if (!copy->plan->values.has_counts || !(step->marks & STEP_FLAGS_LIVE))
            return step;
        fallback = fallback ?: step;
    }
    return fallback ?: program_step(copy->program, block->first_step);
}

static void put_way_on(const struct copy *copy, uint32_t index)
{
    const struct block *block = program_block(copy->program, index);
    const struct function *function = program_function(copy->program, block->function);
    const struct step *last = program_last_step(copy->program, block);
    uint64_t end = last->address + last->length;
    uint64_t origin = step_calls(last) || end == function->end ? last->address : end;
    assembly_set_origin(copy->assembly, origin, 0);
    if (may_fork(copy, last)) {
        copy->program->prober->check_lane(copy->assembly, AT_LABEL(copy->lanes),
                                          AT_LABEL(block_label(copy, index, LABEL_FORKED)));
        assembly_bind(copy->assembly, block_label(copy, index, LABEL_RESUME));
    }
    put_probe(copy, index, SITE_NEXT, origin,
              block->next == OUTSIDE ? NULL : first_step(copy, block->next));
    if (end == function->end)
        assembly_jump(copy->assembly, block->next == OUTSIDE
                                          ? callee_at(copy, function->start + function->room)
                                          : AT_LABEL(block_label(copy, block->next, LABEL_BODY)));
}

static void put_block(const struct copy *copy, uint32_t index)
{
    const struct block *block = program_block(copy->program, index);
    assembly_set_origin(copy->assembly, first_step(copy, index)->address, 0);
    if (block->is_aligned)
        assembly_align(copy->assembly, FUNCTION_ALIGNMENT, 10);
    if (block->is_landing && !lands_by_detour(copy, index))
        put_landing(copy, index);
    assembly_bind(copy->assembly, block_label(copy, index, LABEL_BODY));
    const struct step *probed = place_for_probe(copy, block);
    FOR_EACH_STEP (copy->program, block, step) {
        if (step == probed)
            put_probe(copy, index, SITE_BODY, step->address, step);
        put_instruction(copy, step);
    }
    if (step_falls_through(program_last_step(copy->program, block)))
        put_way_on(copy, index);
}

static void put_lane_change(const struct copy *copy, uint32_t from, uint32_t to)
{
    assembly_bind(copy->assembly, from);
    copy->program->prober->call_probe_code(copy->assembly, AT_LABEL(copy->probe_enter));
    assembly_jump(copy->assembly, AT_LABEL(to));
}

static void put_detours(const struct copy *copy, uint32_t index)
{
    const struct step *last = program_last_step(copy->program, program_block(copy->program, index));
    if (lands_by_detour(copy, index)) {
        put_landing(copy, index);
        assembly_jump(copy->assembly, AT_LABEL(block_label(copy, index, LABEL_BODY)));
    }
    if (last->flow == FLOW_BRANCH && plan_has_probe(copy->plan, index, SITE_TARGET)) {
        assembly_bind(copy->assembly, block_label(copy, index, LABEL_DETOUR));
        put_target_probe(copy, last);
        assembly_jump(copy->assembly, destination_of(copy, last));
    }
    if (may_fork(copy, last)) {
        assembly_set_origin(copy->assembly, last->address, 0);
        put_lane_change(copy, block_label(copy, index, LABEL_FORKED),
                        block_label(copy, index, LABEL_RESUME));
    }
}

static void put_lane_check(const struct copy *copy, const struct function *function)
{
    assembly_bind(copy->assembly, copy_label(copy, function, LABEL_FROM_OUTSIDE));
    if (!(first_step(copy, function->first_block)->marks & STEP_FLAGS_LIVE))
        copy->program->prober->check_lane(copy->assembly, AT_LABEL(copy->lanes),
                                          AT_LABEL(copy_label(copy, function, LABEL_STRANGER)));
}

/* The way in that is likely to be used most falls straight into the function. */
static bool checks_lane_first(const struct function *function)
{
    return function->is_head && !function->stub &&
           (function->is_pointed_at || !function->is_called);
}

static void put_function(const struct copy *copy, const struct function *function)
{
    struct assembly *assembly = copy->assembly;
    uint32_t entry = copy_label(copy, function, LABEL_ENTRY);
    if (function->is_head)
        assembly_align(assembly, FUNCTION_ALIGNMENT, FUNCTION_ALIGNMENT);
    assembly_bind(assembly, copy_label(copy, function, LABEL_START));
    assembly_set_origin(assembly, function->start, 0);
    if (checks_lane_first(function)) {
        put_lane_check(copy, function);
    } else if (function->is_head && function->stub) {
        assembly_bind(assembly, copy_label(copy, function, LABEL_FROM_STUB));
        copy->program->prober->check_binding(assembly, function->slot, function->start,
                                             function->stub);
    } else if (function->entry && function->entry->exception_table) {
        /* An exception table cannot name a landing pad at the very start. */
        assembly_jump(assembly, AT_LABEL(entry));
    }
    assembly_bind(assembly, entry);
    put_probe(copy, function->first_block, SITE_ENTRY, function->start,
              first_step(copy, function->first_block));
    for (uint32_t i = 0; i < function->block_count; i++)
        put_block(copy, function->first_block + i);
    for (uint32_t i = 0; i < function->block_count; i++)
        put_detours(copy, function->first_block + i);
    assembly_set_origin(assembly, function->start, 0);
    if (function->is_head && !checks_lane_first(function)) {
        put_lane_check(copy, function);
        assembly_jump(assembly, AT_LABEL(entry));
    }
    if (function->is_head)
        put_lane_change(copy, copy_label(copy, function, LABEL_STRANGER), entry);
    assembly_bind(assembly, copy_label(copy, function, LABEL_END));
}

void copy_init(struct copy *copy, const struct program *program, const struct plan *plan,
               struct progress progress)
{
    struct assembly *assembly = assembly_create(program->binary->arch);
    *copy = (struct copy){.program = program, .plan = plan, .assembly = assembly};
    copy->function_labels =
        assembly_labels(assembly, program->functions->len * FUNCTION_LABEL_COUNT);
    copy->block_labels = assembly_labels(assembly, program->blocks->len * BLOCK_LABEL_COUNT);
    uint32_t *own_labels[] = {&copy->start, &copy->lanes, &copy->probe_enter, &copy->probe_start,
                              &copy->tables};
    for (size_t i = 0; i < G_N_ELEMENTS(own_labels); i++)
        *own_labels[i] = assembly_labels(assembly, 1);

    assembly_bind(assembly, copy->start);
    program->prober->call_probe_code(assembly, AT_LABEL(copy->probe_start));
    assembly_jump(assembly, AT_ADDRESS(program->binary->header.e_entry));
    for (uint32_t i = 0; i < program->functions->len; i++) {
        progress.report(progress.context, "moving", i, program->functions->len);
        if (!program_function(program, i)->skipped)
            put_function(copy, program_function(program, i));
    }
}

void copy_clear(struct copy *copy)
{
    g_clear_pointer(&copy->assembly, assembly_destroy);
}
