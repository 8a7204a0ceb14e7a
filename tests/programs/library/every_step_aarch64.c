/*
 * As every_step_x86_64.c. A program cannot single-step itself here, so each instruction is a
 * breakpoint until it is reached.
 */
#include <signal.h>
#include <unwind.h>

#include "thunk.h"

#define KEPT 0x1234
#define STEP(kind, reg, value) \
    { \
        0, JITSCOPE_STEP_##kind, reg, value \
    }

static const struct instruction {
    uint32_t word;
    struct jitscope_frame_step steps[2];
} instructions[] = {
    {0xd503233f, {STEP(TOGGLE_SIGNING, 0, 0)}},                 /* paciasp */
    {0xa9bf7bf3, {STEP(PUSH, 30, 0), STEP(PUSH, 19, 0)}},       /* stp x19, x30, [sp, -16]! */
    {0xd2800013},                                               /* mov x19, 0 */
    {0xd280001e},                                               /* mov x30, 0 */
    {0xb5000080, {STEP(REMEMBER, 0, 0)}},                       /* cbnz x0, past the early return */
    {0xa8c17bf3, {STEP(POP, 19, 0), STEP(POP, 30, 0)}},         /* ldp x19, x30, [sp], 16 */
    {0xd50323bf, {STEP(TOGGLE_SIGNING, 0, 0)}},                 /* autiasp */
    {0xd65f03c0, {STEP(RECALL, 0, 0)}},                         /* ret */
    {0xd11003ff, {STEP(ADJUST_STACK, 0, -1024)}},               /* sub sp, sp, 1024 */
    {0xa900d3fd, {STEP(SAVE, 29, 8), STEP(SAVE, 20, 16)}},      /* stp x29, x20, [sp, 8] */
    {0xd2800014},                                               /* mov x20, 0 */
    {0x910043fd, {STEP(SET_FRAME, 29, 16)}},                    /* add x29, sp, 16 */
    {0xd10103ff},                                               /* sub sp, sp, 64 */
    {0xd10043bf, {STEP(LEAVE_FRAME, 0, -16)}},                  /* sub sp, x29, 16 */
    {0xa940d3fd, {STEP(RESTORE, 29, 0), STEP(RESTORE, 20, 0)}}, /* ldp x29, x20, [sp, 8] */
    {0x911003ff, {STEP(ADJUST_STACK, 0, 1024)}},                /* add sp, sp, 1024 */
    {0xa8c17bf3, {STEP(POP, 19, 0), STEP(POP, 30, 0)}},
    {0xd50323bf, {STEP(TOGGLE_SIGNING, 0, 0)}},
    {0xd65f03c0},
};

enum {
    COUNT = sizeof instructions / sizeof *instructions
};

/* Calls `code` with KEPT in x19, x20 and x29, and the stack pointer in x21. */
void call_marked(long argument, const void *code);
extern const char after_call[];
__asm__(".globl call_marked, after_call\n"
        "call_marked: stp x29, x30, [sp, -48]!; stp x19, x20, [sp, 16]; str x21, [sp, 32]\n"
        "mov x19, 0x1234; mov x20, x19; mov x29, x19; mov x21, sp\n"
        "blr x1\n"
        "after_call: ldp x19, x20, [sp, 16]; ldr x21, [sp, 32]; ldp x29, x30, [sp], 48; ret");

static uint32_t *code;
static volatile int stops, right;

static void put(size_t index, uint32_t word)
{
    code[index] = word;
    __builtin___clear_cache((char *)code, (char *)(code + COUNT));
}

static _Unwind_Reason_Code check_frame(struct _Unwind_Context *context, void *unused)
{
    (void)unused;
    if (_Unwind_GetIP(context) != (uintptr_t)after_call)
        return _URC_NO_REASON;
    right += _Unwind_GetGR(context, 19) == KEPT && _Unwind_GetGR(context, 20) == KEPT &&
             _Unwind_GetGR(context, 29) == KEPT &&
             _Unwind_GetGR(context, 21) == _Unwind_GetCFA(context);
    return _URC_NORMAL_STOP;
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    size_t index = (uint32_t *)info->si_addr - code;
    stops++;
    _Unwind_Backtrace(check_frame, NULL);
    put(index, instructions[index].word);
}

int main(void)
{
    struct jitscope_frame_step steps[2 * COUNT];
    code = (uint32_t *)thunk_map(4);
    struct jitscope_code_desc desc = {sizeof desc, "stepped", code, .frame_steps = steps};
    for (size_t i = 0; i < COUNT; i++) {
        put(i, instructions[i].word);
        desc.code_size += sizeof *code;
        for (size_t j = 0; j < 2 && instructions[i].steps[j].kind; j++) {
            steps[desc.frame_step_count] = instructions[i].steps[j];
            steps[desc.frame_step_count++].offset = desc.code_size;
        }
    }
    REQUIRE(jitscope_register(&desc, NULL) == 0);
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, NULL);
    for (long argument = 0; argument < 2; argument++) {
        for (size_t i = 0; i < COUNT; i++)
            put(i, 0xd4200000); /* brk */
        call_marked(argument, code);
    }
    printf("%d of %d\n", right, stops);
    return 0;
}
