/*
 * Where every instruction has room for a jump, tables and pointers stay as they are, and each place
 * that they may lead to gets a jump to its copy. Taking too many for such places does no harm.
 */
#include "cover/program.h"

static void mark_landing(struct program *program, uint64_t address)
{
    struct function *function = program_function_at(program, address);
    struct step *step = program_step_at(program, function, address);
    if (!step || step->marks & STEP_IS_EXCLUSIVE)
        return;
    /* A landing instruction stays, and the jump takes the place of what follows it. */
    bool is_first = address == function->start;
    if (is_first ? !function->is_head : !(step[-1].flags & INSTRUCTION_LANDING))
        step->marks |= STEP_IS_LANDING;
}

static bool mark_cases(struct program *program, const struct function *function)
{
    const uint8_t *code = binary_at(program->binary, function->start).next;
    g_autoptr(GArray) cases = g_array_new(false, false, sizeof(uint64_t));
    bool knows_all = true;
    FOR_EACH_STEP (program, function, step) {
        if (step->flow == FLOW_JUMP && !step_has_target(step))
            knows_all &= program->prober->list_cases(elf_image_memory(program->binary->image), code,
                                                     step->address + step->length - function->start,
                                                     function->start, cases);
        else if (step->kind == OPERAND_ADDRESS)
            g_array_append_val(cases, step->value);
    }
    FOR_EACH_IN (cases, uint64_t, address)
        mark_landing(program, *address);
    return knows_all;
}

void program_mark_cases(struct program *program)
{
    FOR_EACH_IN (program->binary->pointers, struct binary_pointer, pointer)
        mark_landing(program, pointer->value);
    FOR_EACH_IN (program->functions, struct function, function) {
        if (function->skipped || !program_family(program, function)->jumps_indirectly ||
            (mark_cases(program, function) && !program_has_stranded_code(program, function)))
            continue;
        FOR_EACH_STEP (program, function, step)
            if (!(step->flags & INSTRUCTION_NOP))
                mark_landing(program, step->address);
    }
}
