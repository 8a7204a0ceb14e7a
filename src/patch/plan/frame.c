#include "patch/plan/frame.h"

bool frame_depends_on(const struct pins *pins, const uint8_t *bytes, size_t size)
{
    struct register_effect effect = arch_editing(pins->arch)->effect(bytes, size);
    return effect.written & 1U << pins->arch->stack_pointer || effect.sets_frame_pointer ||
           effect.saves_return_address;
}

static struct register_effect effect_of(const struct assembled *program,
                                        const struct statement *statement)
{
    if (statement->kind != STATEMENT_INSTRUCTION)
        return (struct register_effect){0};
    return arch_editing(program->arch)
        ->effect(assembled_bytes(program, statement), statement->size);
}

static void reach(int32_t *depths, GArray *pending, uint32_t index, int32_t depth)
{
    if (depths[index] == depth || depths[index] == FRAME_UNKNOWN)
        return;
    depths[index] = depths[index] == FRAME_UNREACHED ? depth : FRAME_UNKNOWN;
    g_array_append_val(pending, index);
}

static void follow(const struct assembled *program, int32_t *depths, GArray *pending,
                   uint32_t index)
{
    const struct statement *statement = assembled_statement(program, index);
    const struct instruction *instruction = &statement->instruction;
    struct register_effect effect = effect_of(program, statement);
    int64_t depth = depths[index];
    if (depth != FRAME_UNKNOWN && effect.written & 1U << program->arch->stack_pointer)
        depth = effect.has_constant_growth ? depth + effect.stack_growth : FRAME_UNKNOWN;
    if (depth < 0 || depth > INT32_MAX)
        depth = FRAME_UNKNOWN;
    if (statement->refers_inside && instruction->flow != FLOW_NEXT &&
        instruction->flow != FLOW_CALL)
        reach(depths, pending, assembled_statement_at(program, statement->referent), depth);
    if (statement->kind != STATEMENT_DATA && instruction_falls_through(instruction) &&
        index + 1 < program->statements->len)
        reach(depths, pending, index + 1, depth);
}

int32_t *frame_depths(const struct assembled *program)
{
    uint32_t count = program->statements->len;
    int32_t *depths = g_new(int32_t, count);
    for (uint32_t i = 0; i < count; i++)
        depths[i] = FRAME_UNREACHED;
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint32_t));
    reach(depths, pending, 0, 0);
    while (pending->len) {
        uint32_t index = g_array_index(pending, uint32_t, pending->len - 1);
        follow(program, depths, g_array_set_size(pending, pending->len - 1), index);
    }
    return depths;
}

uint32_t frame_forbidden_registers(const struct assembled *program, const struct pins *pins)
{
    const struct arch *arch = program->arch;
    uint32_t written = 0, forbidden = pins->reserved_registers | 1U << arch->stack_pointer;
    for (uint32_t i = 0; i < program->statements->len; i++) {
        struct register_effect effect = effect_of(program, assembled_statement(program, i));
        written |= effect.written;
        if (effect.sets_frame_pointer)
            forbidden |= 1U << arch->frame_pointer;
    }
    if (arch->entry_rule.return_register != NO_REGISTER)
        forbidden |= ~written & 1U << arch->entry_rule.return_register;
    return forbidden | (pins->keeps_callee_saved ? arch->callee_saved & ~written : 0);
}
