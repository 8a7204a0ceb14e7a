#include "arch/mover.h"

#include <string.h>

enum {
    JUMP_SHORT = 0xeb,
    JUMP_NEAR = 0xe9,
    CALL_NEAR = 0xe8,
    BRANCH_SHORT = 0x70, /* plus the condition */
    BRANCH_NEAR = 0x80,  /* likewise, after ESCAPE */
    ESCAPE = 0x0f,
    NOT_CONDITIONAL = -1,
};

static bool put_signed(uint8_t *field, size_t size, int64_t value)
{
    memcpy(field, &value, size);
    int64_t sign = value >> (8 * size - 1);
    return size == 8 || sign == 0 || sign == -1;
}

/* Completes an instruction that ends in a distance of `size` bytes. */
static size_t end_with_distance(struct placement placement, uint8_t *code, size_t length,
                                size_t size)
{
    uint64_t distance = placement.referent - (placement.address + length);
    return put_signed(code + length - size, size, distance) ? length : 0;
}

static size_t jump(struct placement placement, uint8_t *code)
{
    if (placement.reach == REACH_ANY) {
        static const uint8_t through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
        memcpy(code, through_next_word, sizeof through_next_word);
        put_signed(code + sizeof through_next_word, 8, placement.referent);
        return sizeof through_next_word + 8;
    }
    size_t size = placement.reach == REACH_SHORT ? 1 : 4;
    code[0] = size == 1 ? JUMP_SHORT : JUMP_NEAR;
    return end_with_distance(placement, code, 1 + size, size);
}

static size_t call(struct placement placement, uint8_t *code)
{
    if (placement.reach == REACH_ANY) {
        static const uint8_t through_skipped_word[] = {0xff, 0x15, 2, 0, 0, 0, JUMP_SHORT, 8};
        memcpy(code, through_skipped_word, sizeof through_skipped_word);
        put_signed(code + sizeof through_skipped_word, 8, placement.referent);
        return sizeof through_skipped_word + 8;
    }
    code[0] = CALL_NEAR;
    return placement.reach == REACH_NEAR ? end_with_distance(placement, code, 5, 4) : 0;
}

static size_t set_operand(struct movable instruction, struct placement placement, uint8_t *code)
{
    const struct instruction_operand *operand = instruction.operand;
    uint64_t base = operand->is_relative ? placement.address + instruction.length : 0;
    memcpy(code, instruction.bytes, instruction.length);
    bool fits = put_signed(code + operand->offset, operand->size, placement.referent - base);
    return fits ? instruction.length : 0;
}

/* Follows `length` bytes of code with a jump. */
static size_t append_jump(struct placement placement, uint8_t *code, size_t length)
{
    placement.address += length;
    size_t size = jump(placement, code + length);
    return size ? length + size : 0;
}

static size_t jump_size(enum reach reach)
{
    uint8_t scratch[MOVER_MAX_SIZE];
    return jump((struct placement){.reach = reach}, scratch);
}

static size_t branch(int condition, struct placement placement, uint8_t *code)
{
    if (placement.reach == REACH_SHORT) {
        code[0] = BRANCH_SHORT + condition;
        return end_with_distance(placement, code, 2, 1);
    }
    if (placement.reach == REACH_NEAR) {
        code[0] = ESCAPE;
        code[1] = BRANCH_NEAR + condition;
        return end_with_distance(placement, code, 6, 4);
    }
    code[0] = BRANCH_SHORT + (condition ^ 1);
    code[1] = jump_size(REACH_ANY);
    return append_jump(placement, code, 2);
}

/* jrcxz, loop and xbegin have one form and no opposite, so they branch to a jump. */
static size_t odd_branch(struct movable instruction, struct placement placement, uint8_t *code)
{
    if (placement.reach == REACH_SHORT)
        return set_operand(instruction, placement, code);
    memcpy(code, instruction.bytes, instruction.length);
    put_signed(code + instruction.operand->offset, instruction.operand->size, 2);
    code[instruction.length] = JUMP_SHORT;
    code[instruction.length + 1] = jump_size(placement.reach);
    return append_jump(placement, code, instruction.length + 2);
}

static int condition_of(struct movable instruction)
{
    uint8_t opcode = instruction.bytes[instruction.operand->offset - 1];
    uint8_t family = instruction.operand->size == 1 ? BRANCH_SHORT : BRANCH_NEAR;
    return (opcode & 0xf0) == family ? opcode & 0x0f : NOT_CONDITIONAL;
}

static size_t move(struct movable instruction, struct placement placement, uint8_t *code)
{
    if (instruction.operand->kind != OPERAND_TARGET)
        return placement.reach == REACH_NEAR ? set_operand(instruction, placement, code) : 0;
    uint8_t opcode = instruction.bytes[instruction.operand->offset - 1];
    if (opcode == JUMP_SHORT || opcode == JUMP_NEAR)
        return jump(placement, code);
    if (opcode == CALL_NEAR)
        return call(placement, code);
    int condition = condition_of(instruction);
    return condition == NOT_CONDITIONAL ? odd_branch(instruction, placement, code)
                                        : branch(condition, placement, code);
}

static void fill(uint8_t *code, size_t size)
{
    static const uint8_t nops[][9] = {
        {0x90},
        {0x66, 0x90},
        {0x0f, 0x1f, 0x00},
        {0x0f, 0x1f, 0x40},
        {0x0f, 0x1f, 0x44},
        {0x66, 0x0f, 0x1f, 0x44},
        {0x0f, 0x1f, 0x80},
        {0x0f, 0x1f, 0x84},
        {0x66, 0x0f, 0x1f, 0x84},
    };
    for (size_t length; size > 0; code += length, size -= length) {
        length = MIN(size, G_N_ELEMENTS(nops));
        memcpy(code, nops[length - 1], length);
    }
}

const struct instruction_mover x86_64_mover = {
    .move = move,
    .jump = jump,
    .call = call,
    .fill = fill,
    .trap = {0xcc},
    .trap_size = 1,
    .trap_advance = 1,
};
