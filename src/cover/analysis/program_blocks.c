#include "cover/analysis/program.h"

static bool is_padding(const struct step *step)
{
    return (step->flags & INSTRUCTION_NOP || step->flow == FLOW_TRAP) &&
           !(step->marks & (STEP_LEADS | STEP_IS_LANDING));
}

bool program_has_stranded_code(const struct program *program, const struct function *function)
{
    bool is_reached = true;
    FOR_EACH_STEP (program, function, step) {
        if (!is_reached && is_padding(step))
            continue;
        if (!is_reached && !(step->marks & (STEP_LEADS | STEP_IS_LANDING)))
            return true;
        is_reached = step_falls_through(step);
    }
    return false;
}

static void judge(struct program *program, struct function *function)
{
    if (function->skipped)
        return;
    const struct step *first = program_step(program, function->first_step);
    /* A pointer to it proves nothing: data may lie among the code. */
    if (!function->entry && !function->is_head && !function->is_jumped_to)
        function->skipped = "nothing shows that it is code";
    else if (program->stays)
        return;
    else if (!function->is_head && function->is_pointed_at && !(first->marks & STEP_IS_LANDING))
        function->skipped = "it is entered in an unusual way";
    else if (function->is_head && !program_has_room_for_jump(program, function))
        function->skipped = "it is too small to hold a jump";
    else if (program_group(program, function)->jumps_indirectly &&
             program_has_stranded_code(program, function))
        function->skipped = "it jumps to places that we cannot list";
    else if (!program_divert_cases(program, function))
        function->skipped = "the places that it jumps to lie too close together";
}

static void settle_families(struct program *program)
{
    const char *const with_group = "it shares code with a function that is skipped";
    FOR_EACH_IN (program->functions, struct function, function)
        judge(program, function);
    FOR_EACH_IN (program->functions, struct function, function) {
        program_group(program, function)->is_selected |= function->is_selected;
        if (function->skipped)
            function_cannot_move(program, program_group(program, function), with_group);
    }
    FOR_EACH_IN (program->functions, struct function, function) {
        const struct function *group = program_group(program, function);
        function->is_selected = group->is_selected;
        if (!group->is_selected)
            function->skipped = "it was not selected";
        else if (group->skipped)
            function_cannot_move(program, function, with_group);
    }
}

static void cut_into_blocks(struct program *program, uint32_t index)
{
    struct function *function = program_function(program, index);
    function->first_block = program->blocks->len;
    const struct step *previous = NULL;
    FOR_EACH_STEP (program, function, step) {
        if (previous && !step_falls_through(previous) && is_padding(step))
            continue;
        if (!previous || previous->flow != FLOW_NEXT || step_calls(previous) ||
            step->marks & (STEP_LEADS | STEP_IS_LANDING)) {
            struct block block = {
                .function = index,
                .first_step = step - program_step(program, 0),
                .is_entry = !previous && function->is_head,
                .is_landing = step->marks & STEP_IS_LANDING,
                .is_aligned = previous && step[-1].flags & INSTRUCTION_NOP,
            };
            g_array_append_val(program->blocks, block);
        }
        step->block = program->blocks->len - 1;
        program_block(program, step->block)->step_count++;
        previous = step;
    }
    function->block_count = program->blocks->len - function->first_block;
}

/* A jump to the start of another function is a call of it, as far as counting goes. */
static uint32_t add_edge(const struct program *program, const struct block *from, uint64_t address)
{
    const struct step *step =
        program_step_at(program, program_function_at(program, address), address);
    struct block *to = step && step->block != OUTSIDE ? program_block(program, step->block) : NULL;
    if (!to || (to->is_entry && to->function != from->function))
        return OUTSIDE;
    to->predecessors++;
    return step->block;
}

static void connect_block(const struct program *program, struct block *block)
{
    const struct function *function = program_function(program, block->function);
    const struct step *last = program_last_step(program, block);
    uint64_t end = last->address + last->length;
    block->next = block->target = OUTSIDE;
    if (step_falls_through(last) && end < function->end)
        block->next = add_edge(program, block, end);
    else if (step_falls_through(last) && !step_calls(last))
        block->next = add_edge(program, block, function->start + function->room);
    if (step_jumps_directly(last))
        block->target = add_edge(program, block, last->value);
}

static bool needs_flags(const struct program *program, uint32_t block)
{
    return block != OUTSIDE &&
           program_step(program, program_block(program, block)->first_step)->marks &
               STEP_FLAGS_LIVE;
}

static bool are_flags_live_after(const struct program *program, const struct block *block,
                                 const bool *landing_needs_flags)
{
    const struct step *last = program_last_step(program, block);
    if (last->flow == FLOW_CALL)
        return false;
    if (last->flow == FLOW_JUMP && !step_has_target(last))
        return landing_needs_flags
            [program_group(program, program_function(program, block->function))->group];
    if (block->target == OUTSIDE && step_jumps_directly(last)) {
        const struct step *callee =
            program_step_at(program, program_function_at(program, last->value), last->value);
        if (callee && callee->marks & STEP_FLAGS_LIVE)
            return true;
    }
    return needs_flags(program, block->next) || needs_flags(program, block->target);
}

static void find_live_flags(struct program *program)
{
    g_autofree bool *landing_needs_flags = g_new0(bool, program->functions->len + 1);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (uint32_t index = program->blocks->len; index-- > 0;) {
            const struct block *block = program_block(program, index);
            bool is_live = are_flags_live_after(program, block, landing_needs_flags);
            for (uint32_t i = block->step_count; i-- > 0;) {
                struct step *step = program_step(program, block->first_step + i);
                is_live = step->flags & INSTRUCTION_READS_FLAGS ||
                          (is_live && !(step->flags & INSTRUCTION_KILLS_FLAGS));
                has_changed |= is_live && !(step->marks & STEP_FLAGS_LIVE);
                step->marks |= is_live ? STEP_FLAGS_LIVE : 0;
            }
            const struct function *function = program_function(program, block->function);
            landing_needs_flags[program_group(program, function)->group] |=
                is_live && block->is_landing;
        }
    }
}

void program_make_blocks(struct program *program)
{
    settle_families(program);
    for (uint32_t i = 0; i < program->functions->len; i++)
        if (!program_function(program, i)->skipped)
            cut_into_blocks(program, i);
    FOR_EACH_IN (program->blocks, struct block, block)
        connect_block(program, block);
    find_live_flags(program);
}
