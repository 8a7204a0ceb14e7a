#include "cover/analysis/program.h"

#include "base/containers/search.h"

void program_destroy(struct program *program)
{
    g_array_unref(program->functions);
    g_array_unref(program->steps);
    g_array_unref(program->blocks);
    g_array_unref(program->entries);
    g_array_unref(program->diversions);
    g_array_unref(program->possible_pointers);
    g_free(program);
}

void program_analyse(struct program *program)
{
    program_link(program);
    if (program->prober->list_cases)
        program_mark_cases(program);
    else
        program_follow_tables(program);
    program_make_blocks(program);
}

struct function *program_function_at(const struct program *program, uint64_t address)
{
    struct function *all = (struct function *)program->functions->data;
    size_t count = SEARCH_COUNT(program->functions->len, i, all[i].start <= address);
    return count && address < all[count - 1].end ? &all[count - 1] : NULL;
}

struct step *program_step_at(const struct program *program, const struct function *function,
                             uint64_t address)
{
    if (!function)
        return NULL;
    struct step *all = program_step(program, function->first_step);
    size_t count = SEARCH_COUNT(function->step_count, i, all[i].address <= address);
    return count && all[count - 1].address == address ? &all[count - 1] : NULL;
}

const struct binary_pointer *program_import(const struct program *program, const struct step *step)
{
    const struct binary *binary = program->binary;
    if (!step->value || step->flow == FLOW_NEXT || binary_is_code(binary, step->value))
        return NULL;
    if (step->kind != OPERAND_TARGET)
        return binary_pointer_at(binary, step->value);
    struct cursor stub = binary_at(binary, step->value);
    return binary_pointer_at(binary,
                             binary->arch->plt_slot(stub.next, cursor_left(&stub), step->value));
}

size_t program_entry_jump_size(const struct program *program, const struct function *function)
{
    const struct step *first = program_step(program, function->first_step);
    uint8_t code[MOVER_MAX_SIZE];
    size_t size = program->binary->arch->mover->jump((struct placement){.reach = REACH_NEAR}, code);
    return (first->flags & INSTRUCTION_LANDING ? first->length : 0) + size;
}

bool program_has_room_for_jump(const struct program *program, const struct function *function)
{
    return program_entry_jump_size(program, function) <= function->room;
}

struct function *program_group(const struct program *program, const struct function *function)
{
    struct function *member = program_function(program, function->group);
    for (struct function *above; (above = program_function(program, member->group)) != member;
         member = above)
        member->group = above->group;
    return member;
}

void program_join(struct program *program, const struct function *one, const struct function *other)
{
    struct function *kept = program_group(program, one), *joined = program_group(program, other);
    kept->jumps_indirectly |= joined->jumps_indirectly;
    kept->has_lost_table |= joined->has_lost_table;
    kept->has_table |= joined->has_table;
    kept->needs_diversions |= joined->needs_diversions;
    joined->group = kept->group;
}
