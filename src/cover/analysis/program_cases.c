/*
 * Finds where indirect jumps may lead, on a processor whose every instruction has room for a jump.
 * So where a table cannot be read, each instruction is taken for a case.
 */
#include "cover/analysis/program.h"

static void mark_landing(struct program *program, uint64_t address)
{
    struct function *function = program_function_at(program, address);
    struct step *step = program_step_at(program, function, address);
    if (!step || step->marks & STEP_IS_EXCLUSIVE)
        return;
    /* A landing instruction stays, and the jump takes the place of what follows it. */
    bool is_first = address == function->start;
    if (is_first ? function->is_head : step[-1].flags & INSTRUCTION_LANDING)
        return;
    step->marks |= STEP_IS_LANDING | STEP_IS_CASE;
    program_group(program, function)->needs_diversions = true;
}

/* Returns false if it cannot tell. */
static bool follow_jump(struct program *program, const struct function *function,
                        const struct step *jump)
{
    g_autoptr(GArray) cases = g_array_new(false, false, sizeof(uint64_t));
    uint64_t table = 0;
    bool is_known = program->prober->list_cases(
        elf_image_memory(program->binary->image), binary_at(program->binary, function->start).next,
        jump->address + jump->length - function->start, function->start, cases, &table);
    struct function *holder = program_function_at(program, table);
    if (holder)
        function_skip(holder, "the program reads or writes its bytes");
    FOR_EACH_IN (cases, uint64_t, address) {
        mark_landing(program, *address);
        /* Without unwind entries, a case may seem to be a function. */
        struct function *part = program_function_at(program, *address);
        if (part && !function->entry)
            part->is_jumped_to = true;
    }
    return is_known;
}

static bool mark_cases(struct program *program, const struct function *function)
{
    bool knows_all = true;
    FOR_EACH_STEP (program, function, step) {
        if (step->flow == FLOW_JUMP && !step_has_target(step))
            knows_all &= follow_jump(program, function, step);
        else if (step->kind == OPERAND_ADDRESS)
            mark_landing(program, step->value);
    }
    return knows_all;
}

void program_mark_cases(struct program *program)
{
    FOR_EACH_IN (program->binary->pointers, struct binary_pointer, pointer)
        mark_landing(program, pointer->value);
    FOR_EACH_IN (program->possible_pointers, uint64_t, address) {
        const struct function *function = program_function_at(program, *address);
        if (function && program_group(program, function)->jumps_indirectly)
            mark_landing(program, *address);
    }
    FOR_EACH_IN (program->functions, struct function, function) {
        if (function->skipped || !program_group(program, function)->jumps_indirectly ||
            (mark_cases(program, function) && !program_has_stranded_code(program, function)))
            continue;
        FOR_EACH_STEP (program, function, step)
            if (!(step->flags & INSTRUCTION_NOP))
                mark_landing(program, step->address);
    }
}
