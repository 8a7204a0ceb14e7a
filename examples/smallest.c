/* The smallest use of libjitscope: one generated function, which calls back into C. */
#include <execinfo.h>
#include <jitscope/jit.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__x86_64__)
/* push rbx; call rdi; pop rbx; ret */
static const unsigned char bytes[] = {0x53, 0xff, 0xd7, 0x5b, 0xc3};
static const struct jitscope_frame_step steps[] = {
    {1, JITSCOPE_STEP_PUSH, JITSCOPE_X86_64_RBX, 0},
    {4, JITSCOPE_STEP_POP, JITSCOPE_X86_64_RBX, 0},
};
#else
/* str x30, [sp, -16]!; blr x0; ldr x30, [sp], 16; ret */
static const uint32_t bytes[] = {0xf81f0ffe, 0xd63f0000, 0xf84107fe, 0xd65f03c0};
static const struct jitscope_frame_step steps[] = {
    {4, JITSCOPE_STEP_ADJUST_STACK, 0, -16},
    {4, JITSCOPE_STEP_SAVE, JITSCOPE_AARCH64_LR, 0},
    {12, JITSCOPE_STEP_ADJUST_STACK, 0, 16},
    {12, JITSCOPE_STEP_RESTORE, JITSCOPE_AARCH64_LR, 0},
};
#endif

static void print_stack(void)
{
    void *callers[8];
    char name[32];
    for (int i = 0, count = backtrace(callers, 8); i < count; i++)
        puts(jitscope_lookup(callers[i], NULL, name, sizeof name) == 0 ? name : "(native)");
}

int main(void)
{
    char *code = mmap(NULL, sizeof bytes, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, bytes, sizeof bytes);
    __builtin___clear_cache(code, code + sizeof bytes);

    struct jitscope_code_desc desc = {
        .struct_size = sizeof desc,
        .name = "generated",
        .code = code,
        .code_size = sizeof bytes,
        .frame_steps = steps,
        .frame_step_count = sizeof steps / sizeof *steps,
    };
    jitscope_code *handle;
    if (jitscope_register(&desc, &handle) < 0) {
        char reason[200];
        jitscope_check(&desc, reason, sizeof reason);
        fprintf(stderr, "refused: %s\n", reason);
        return 1;
    }
    ((void (*)(void (*)(void)))code)(print_stack);
    return jitscope_unregister(handle);
}
