/* Machine code with no frame pointer. Each instruction that changes the frame notes a step. */
#include <string.h>

#include "calc.h"

enum {
    X16 = JITSCOPE_AARCH64_X0 + 16,
    X19 = JITSCOPE_AARCH64_X0 + 19,
};

/* Fills in a field of the instruction that ends at `end`. */
static void complete(struct assembly *out, uint32_t end, uint32_t field)
{
    uint32_t word;
    memcpy(&word, out->code + end - sizeof word, sizeof word);
    word |= field;
    memcpy(out->code + end - sizeof word, &word, sizeof word);
}

void emit_prologue(struct assembly *out)
{
    out->size = out->frame_size = out->step_count = out->line_count = 0;
    emit_u32(out, 0xa9bf7bf3); /* stp x19, x30, [sp, -16]! */
    note_step(out, JITSCOPE_STEP_PUSH, JITSCOPE_AARCH64_LR, 0);
    note_step(out, JITSCOPE_STEP_PUSH, X19, 0);
    emit_u32(out, 0xd10003ff); /* sub sp, sp, frame_size: known at the epilogue */
    note_step(out, JITSCOPE_STEP_ADJUST_STACK, 0, 0);
    emit_u32(out, 0xaa0003f3); /* mov x19, x0 */
}

void emit_epilogue(struct assembly *out)
{
    int32_t frame_size = out->frame_size;
    complete(out, PROLOGUE_END, frame_size << 10);
    out->steps[2].value = -frame_size;

    emit_u32(out, 0x910003ff | frame_size << 10); /* add sp, sp, frame_size */
    note_step(out, JITSCOPE_STEP_ADJUST_STACK, 0, frame_size);
    emit_u32(out, 0xa8c17bf3); /* ldp x19, x30, [sp], 16 */
    note_step(out, JITSCOPE_STEP_POP, X19, 0);
    note_step(out, JITSCOPE_STEP_POP, JITSCOPE_AARCH64_LR, 0);
    emit_u32(out, 0xd65f03c0); /* ret */
}

static void load_constant(struct assembly *out, uint32_t reg, uint64_t value)
{
    emit_u32(out, 0xd2800000 | (value & 0xffff) << 5 | reg); /* movz */
    for (uint32_t part = 1; (value >>= 16) != 0; part++)
        emit_u32(out, 0xf2800000 | part << 21 | (value & 0xffff) << 5 | reg); /* movk */
}

void emit_number(struct assembly *out, int64_t number)
{
    load_constant(out, JITSCOPE_AARCH64_X0, number);
}

void emit_parameter(struct assembly *out)
{
    emit_u32(out, 0xaa1303e0); /* mov x0, x19 */
}

void emit_call(struct assembly *out, const struct function *callee)
{
    load_constant(out, X16, (uintptr_t)&callee->entry);
    emit_u32(out, 0xf9400210); /* ldr x16, [x16] */
    emit_u32(out, 0xd63f0200); /* blr x16 */
}

void emit_save(struct assembly *out, uint32_t temporary)
{
    if (8 * temporary >= out->frame_size)
        out->frame_size += 16;                   /* the stack must stay aligned */
    emit_u32(out, 0xf90003e0 | temporary << 10); /* str x0, [sp, offset] */
}

void emit_operator(struct assembly *out, char symbol, uint32_t left_temporary)
{
    emit_u32(out, 0xf94003e1 | left_temporary << 10); /* ldr x1, [sp, offset] */
    if (symbol == '+')
        emit_u32(out, 0x8b000020); /* add x0, x1, x0 */
    if (symbol == '-')
        emit_u32(out, 0xcb000020); /* sub x0, x1, x0 */
    if (symbol == '*')
        emit_u32(out, 0x9b007c20); /* mul x0, x1, x0 */
    if (symbol == '<') {
        emit_u32(out, 0xeb00003f); /* cmp x1, x0 */
        emit_u32(out, 0x9a9fa7e0); /* cset x0, lt */
    }
}

/* Both keep their distance in the same field. */
uint32_t emit_jump(struct assembly *out, bool only_if_zero)
{
    emit_u32(out, only_if_zero ? 0xb4000000 : 0x5400000e); /* cbz x0, or b.al */
    return out->size;
}

void land_jump(struct assembly *out, uint32_t jump)
{
    complete(out, jump, ((out->size - jump) / 4 + 1) << 5);
}
