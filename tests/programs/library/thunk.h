/* A generated function that calls its argument, for tests of libjitscope. It is C and C++. */
#pragma once

#include <jitscope/jit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

typedef void thunk_function(void (*callee)(void));

enum {
    THUNK_SPACING = 64
};

#if defined(__aarch64__)
/* stp x19, x30, [sp, -16]!; mov x19, 0; blr x0; ldp x19, x30, [sp], 16; ret */
static const uint32_t thunk_code[] = {0xa9bf7bf3, 0xd2800013, 0xd63f0000, 0xa8c17bf3, 0xd65f03c0};
static const struct jitscope_frame_step thunk_steps[] = {
    {4, JITSCOPE_STEP_PUSH, JITSCOPE_AARCH64_LR, 0},
    {4, JITSCOPE_STEP_PUSH, JITSCOPE_AARCH64_X0 + 19, 0},
    {16, JITSCOPE_STEP_POP, JITSCOPE_AARCH64_X0 + 19, 0},
    {16, JITSCOPE_STEP_POP, JITSCOPE_AARCH64_LR, 0},
};
#define THUNK_CLEARS "x19"
#define THUNK_CALL 8
#define THUNK_CALL_END 12
#define THUNK_CIE_RULES 4, 0x78, 30, 1, 0x1b, 0x0c, 31, 0
#define THUNK_RULES 0x41, 0x0e, 16, 0x93, 2, 0x9e, 1, 0x43, 0x0e, 0, 0xd3, 0xde
#else
/* push rbx; xor ebx, ebx; call rdi; pop rbx; ret */
static const uint8_t thunk_code[] = {0x53, 0x31, 0xdb, 0xff, 0xd7, 0x5b, 0xc3};
static const struct jitscope_frame_step thunk_steps[] = {
    {1, JITSCOPE_STEP_PUSH, JITSCOPE_X86_64_RBX, 0},
    {6, JITSCOPE_STEP_POP, JITSCOPE_X86_64_RBX, 0},
};
#define THUNK_CLEARS "rbx"
#define THUNK_CALL 3
#define THUNK_CALL_END 5
#define THUNK_CIE_RULES 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1
#define THUNK_RULES 0x41, 0x0e, 16, 0x83, 2, 0x45, 0x0e, 8, 0xc3
#endif

/* The same rules as a compiler would write them, with a pc-relative start. */
struct thunk_eh_frame {
    uint8_t cie[24];
    uint32_t length, cie_distance;
    int32_t start;
    uint32_t size;
    uint8_t program[16];
    uint32_t end;
};

static inline void thunk_write_eh_frame(struct thunk_eh_frame *out, const void *code)
{
    static const struct thunk_eh_frame model = {
        {20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, THUNK_CIE_RULES},
        28,
        28,
        0,
        sizeof thunk_code,
        {0, THUNK_RULES},
        0};
    *out = model;
    out->start = (int32_t)((intptr_t)code - (intptr_t)&out->start);
}

/* `count` thunks, THUNK_SPACING apart, and after them room for an .eh_frame for each. */
static inline uint8_t *thunk_map(size_t count)
{
    uint8_t *code =
        (uint8_t *)mmap(NULL, 2 * count * THUNK_SPACING, PROT_READ | PROT_WRITE | PROT_EXEC,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(code != MAP_FAILED);
    for (size_t i = 0; i < count; i++)
        memcpy(code + i * THUNK_SPACING, thunk_code, sizeof thunk_code);
    __builtin___clear_cache((char *)code, (char *)code + count * THUNK_SPACING);
    return code;
}

/* Describes it by steps, or by `eh_frame` if that is not NULL. */
static inline struct jitscope_code_desc thunk_desc(const char *name, const void *code,
                                                   const struct thunk_eh_frame *eh_frame)
{
    struct jitscope_code_desc desc;
    memset(&desc, 0, sizeof desc);
    desc.struct_size = sizeof desc;
    desc.name = name;
    desc.code = code;
    desc.code_size = sizeof thunk_code;
    desc.eh_frame = eh_frame;
    desc.eh_frame_size = eh_frame ? sizeof *eh_frame : 0;
    desc.frame_steps = thunk_steps;
    desc.frame_step_count = eh_frame ? 0 : sizeof thunk_steps / sizeof *thunk_steps;
    return desc;
}

static inline jitscope_code *thunk_register(const char *name, const void *code,
                                            const struct thunk_eh_frame *eh_frame)
{
    struct jitscope_code_desc desc = thunk_desc(name, code, eh_frame);
    jitscope_code *handle;
    REQUIRE(jitscope_register(&desc, &handle) == 0);
    return handle;
}
