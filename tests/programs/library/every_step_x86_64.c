/*
 * Single-steps a function that uses every kind of frame step. At each instruction, libgcc must find
 * the caller, with its stack pointer and callee-saved registers. Prints how many it checked.
 */
#include <signal.h>
#include <stdbool.h>
#include <unwind.h>

#include "thunk.h"

#define KEPT 0x1234
#define STEP(kind, reg, value) JITSCOPE_STEP_##kind, JITSCOPE_X86_64_##reg, value
#define CODE(bytes) bytes, sizeof(bytes) - 1

static const struct instruction {
    const char *bytes;
    size_t size;
    uint16_t kind, reg;
    int32_t value;
} instructions[] = {
    {CODE("\x53"), STEP(PUSH, RBX, 0)},
    {CODE("\x31\xdb")},                 /* xor ebx, ebx */
    {CODE("\x53"), STEP(PUSH, RBX, 0)}, /* a spill, not the caller's value */
    {CODE("\x5b"), STEP(POP, RBX, 0)},
    {CODE("\x85\xff\x75\x02")}, /* test edi, edi; jnz past the early return */
    {CODE(""), STEP(REMEMBER, RSP, 0)},
    {CODE("\x5b"), STEP(POP, RBX, 0)},
    {CODE("\xc3"), STEP(RECALL, RSP, 0)},
    {CODE("\x48\x81\xec\x00\x04\0\0"), STEP(ADJUST_STACK, RSP, -1024)},
    {CODE("\x4c\x89\x64\x24\x08"), STEP(SAVE, R12, 8)},
    {CODE("\x45\x31\xe4")}, /* xor r12d, r12d */
    {CODE("\x55"), STEP(PUSH, RBP, 0)},
    {CODE("\x48\x8d\x6c\x24\x10"), STEP(SET_FRAME, RBP, 16)},
    {CODE("\x48\x83\xe4\xc0\x50")}, /* and rsp, -64; push rax */
    {CODE("\x48\x8d\x65\xf0"), STEP(LEAVE_FRAME, RSP, -16)},
    {CODE("\x5d"), STEP(POP, RBP, 0)},
    {CODE("\x4c\x8b\x64\x24\x08"), STEP(RESTORE, R12, 0)},
    {CODE("\x48\x81\xc4\x00\x04\0\0"), STEP(ADJUST_STACK, RSP, 1024)},
    {CODE("\x5b"), STEP(POP, RBX, 0)},
    {CODE("\xc3")},
};

/* Calls `code` with the trap flag set, KEPT in rbx, rbp and r12, and the stack pointer in r13. */
void call_stepping(long argument, const void *code);
extern const char after_call[];
__asm__("call_stepping: push %rbx; push %rbp; push %r12; push %r13\n"
        "mov $0x1234, %ebx; mov %rbx, %rbp; mov %rbx, %r12; mov %rsp, %r13\n"
        "pushf; orl $0x100, (%rsp); popf\n"
        "call *%rsi\n"
        "after_call: pushf; andl $~0x100, (%rsp); popf\n"
        "pop %r13; pop %r12; pop %rbp; pop %rbx; ret");

static volatile int stops, right;

static _Unwind_Reason_Code check_frame(struct _Unwind_Context *context, void *unused)
{
    (void)unused;
    if (_Unwind_GetIP(context) != (uintptr_t)after_call)
        return _URC_NO_REASON;
    right += _Unwind_GetGR(context, JITSCOPE_X86_64_RBX) == KEPT &&
             _Unwind_GetGR(context, JITSCOPE_X86_64_RBP) == KEPT &&
             _Unwind_GetGR(context, JITSCOPE_X86_64_R12) == KEPT &&
             _Unwind_GetGR(context, JITSCOPE_X86_64_R13) == _Unwind_GetCFA(context);
    return _URC_NORMAL_STOP;
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    if (jitscope_lookup(info->si_addr, NULL, NULL, 0) == 0) {
        stops++;
        _Unwind_Backtrace(check_frame, NULL);
    }
}

int main(void)
{
    enum {
        COUNT = sizeof instructions / sizeof *instructions
    };
    struct jitscope_frame_step steps[COUNT];
    uint8_t *code = thunk_map(4);
    struct jitscope_code_desc desc = {sizeof desc, "stepped", code, .frame_steps = steps};
    for (const struct instruction *next = instructions; next < instructions + COUNT; next++) {
        memcpy(code + desc.code_size, next->bytes, next->size);
        desc.code_size += next->size;
        if (next->kind)
            steps[desc.frame_step_count++] =
                (struct jitscope_frame_step){desc.code_size, next->kind, next->reg, next->value};
    }
    REQUIRE(jitscope_register(&desc, NULL) == 0);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    call_stepping(0, code);
    call_stepping(1, code);
    printf("%d of %d\n", right, stops);
    return 0;
}
