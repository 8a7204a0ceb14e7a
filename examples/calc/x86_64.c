/* Machine code with no frame pointer. Each instruction that changes the frame notes a step. */
#include <string.h>

#include "calc.h"

#define EMIT(out, bytes) emit(out, bytes, sizeof(bytes) - 1)

void emit_prologue(struct assembly *out)
{
    out->size = out->frame_size = out->step_count = out->line_count = 0;
    EMIT(out, "\x53"); /* push rbx */
    note_step(out, JITSCOPE_STEP_PUSH, JITSCOPE_X86_64_RBX, 0);
    EMIT(out, "\x48\x81\xec\0\0\0\0"); /* sub rsp, frame_size: known at the epilogue */
    note_step(out, JITSCOPE_STEP_ADJUST_STACK, 0, 0);
    EMIT(out, "\x48\x89\xfb"); /* mov rbx, rdi */
}

void emit_epilogue(struct assembly *out)
{
    int32_t frame_size = out->frame_size;
    memcpy(out->code + PROLOGUE_END - sizeof frame_size, &frame_size, sizeof frame_size);
    out->steps[1].value = -frame_size;

    EMIT(out, "\x48\x81\xc4"); /* add rsp, frame_size */
    emit_u32(out, frame_size);
    note_step(out, JITSCOPE_STEP_ADJUST_STACK, 0, frame_size);
    EMIT(out, "\x5b"); /* pop rbx */
    note_step(out, JITSCOPE_STEP_POP, JITSCOPE_X86_64_RBX, 0);
    EMIT(out, "\xc3"); /* ret */
}

void emit_number(struct assembly *out, int64_t number)
{
    EMIT(out, "\x48\xb8"); /* mov rax, number */
    emit(out, &number, sizeof number);
}

void emit_parameter(struct assembly *out)
{
    EMIT(out, "\x48\x89\xd8"); /* mov rax, rbx */
}

void emit_call(struct assembly *out, const struct function *callee)
{
    EMIT(out, "\x48\x89\xc7"); /* mov rdi, rax */
    emit_number(out, (intptr_t)&callee->entry);
    EMIT(out, "\xff\x10"); /* call [rax] */
}

void emit_save(struct assembly *out, uint32_t temporary)
{
    if (8 * temporary >= out->frame_size)
        out->frame_size += 16;     /* calls need the stack aligned */
    EMIT(out, "\x48\x89\x84\x24"); /* mov [rsp + offset], rax */
    emit_u32(out, 8 * temporary);
}

void emit_operator(struct assembly *out, char symbol, uint32_t left_temporary)
{
    EMIT(out, "\x48\x89\xc1");     /* mov rcx, rax */
    EMIT(out, "\x48\x8b\x84\x24"); /* mov rax, [rsp + offset] */
    emit_u32(out, 8 * left_temporary);
    if (symbol == '+')
        EMIT(out, "\x48\x01\xc8"); /* add rax, rcx */
    if (symbol == '-')
        EMIT(out, "\x48\x29\xc8"); /* sub rax, rcx */
    if (symbol == '*')
        EMIT(out, "\x48\x0f\xaf\xc1"); /* imul rax, rcx */
    if (symbol == '<')
        EMIT(out, "\x48\x39\xc8\x0f\x9c\xc0\x0f\xb6\xc0"); /* cmp rax, rcx; setl; movzx */
}

uint32_t emit_jump(struct assembly *out, bool only_if_zero)
{
    if (only_if_zero)
        EMIT(out, "\x48\x85\xc0\x0f\x84"); /* test rax, rax; jz */
    else
        EMIT(out, "\xe9"); /* jmp */
    emit_u32(out, 0);
    return out->size;
}

void land_jump(struct assembly *out, uint32_t jump)
{
    uint32_t distance = out->size - jump;
    memcpy(out->code + jump - sizeof distance, &distance, sizeof distance);
}
