/*
 * calc: a small JIT for a language of integer functions, which docs/library.md walks through.
 *
 *     fib(n) = n < 2 ? n : fib(n - 1) + fib(n - 2);
 */
#pragma once

#include <jitscope/jit.h>
#include <stdbool.h>

enum {
    MAX_FUNCTIONS = 64,
    MAX_NAME = 32,
    SLOT_SIZE = 4096, /* the room for one function's code */
};

#if defined(__aarch64__)
/* Each function is `stp x19, x30; sub sp, frame_size; ...; add sp, frame_size; ldp; ret`. */
enum {
    PUSH_END = 4, /* from the start */
    PROLOGUE_END = 8,
    POP_START = 8, /* back from the end */
    RETURN_START = 4,
    SAVED_REGISTER = JITSCOPE_AARCH64_X0 + 19,
    STACK_POINTER = JITSCOPE_AARCH64_SP,
    LINK_REGISTER = JITSCOPE_AARCH64_LR,
};
#else
/* Each function is `push rbx; sub rsp, frame_size; ...; add rsp, frame_size; pop rbx; ret`. */
enum {
    PUSH_END = 1, /* from the start */
    PROLOGUE_END = 8,
    POP_START = 2, /* back from the end */
    RETURN_START = 1,
    SAVED_REGISTER = JITSCOPE_X86_64_RBX,
    STACK_POINTER = JITSCOPE_X86_64_RSP,
    LINK_REGISTER = 0, /* none: a call pushes the return address */
};
#endif

struct function {
    int64_t (*entry)(int64_t); /* calls go through this, so that code can be replaced */
    uint32_t size;
    uint32_t frame_size;
    char name[MAX_NAME];
    const char *source; /* what follows the name; NULL for a function written in C */
    uint32_t line;
    jitscope_code *registration;
};

struct program {
    const char *path;
    size_t count;
    struct function functions[MAX_FUNCTIONS];
};

/* One function's machine code, with what libjitscope will be told about it. */
struct assembly {
    uint8_t code[SLOT_SIZE];
    uint32_t size;
    uint32_t frame_size;
    struct jitscope_frame_step steps[6];
    size_t step_count;
    struct jitscope_line lines[SLOT_SIZE];
    size_t line_count;
};

/* compiler.c. On an error in the source these print it and exit. */
void declare_functions(struct program *program, const char *source);
struct function *find_function(struct program *program, const char *name);
void compile(struct program *program, const struct function *function, struct assembly *out);

/* assembly.c. A step describes the instruction that has just been emitted. */
void emit(struct assembly *out, const void *bytes, size_t size);
void emit_u32(struct assembly *out, uint32_t value);
void note_step(struct assembly *out, enum jitscope_step_kind kind, int reg, int32_t value);

/* x86_64.c or aarch64.c. An expression's value is in rax or x0. Temporaries count from 0. */
void emit_prologue(struct assembly *out);
void emit_epilogue(struct assembly *out);
void emit_number(struct assembly *out, int64_t number);
void emit_parameter(struct assembly *out);
void emit_call(struct assembly *out, const struct function *callee);
void emit_save(struct assembly *out, uint32_t temporary);
void emit_operator(struct assembly *out, char symbol, uint32_t left_temporary);
uint32_t emit_jump(struct assembly *out, bool only_if_zero);
void land_jump(struct assembly *out, uint32_t jump);
