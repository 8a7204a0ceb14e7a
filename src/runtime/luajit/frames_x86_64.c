/*
 *     CFA -  8  return address            CFA - 64  the lua_State
 *         - 16  rbp, rbx, r15, r14            - 80  the interpreter's rsp; in a trace, r12 and r13
 *                                             - 96  a trace's rsp, less its stack adjustment
 *
 * The interpreter's unwind table gives this frame for all of its code, which is wrong wherever that
 * builds or leaves the frame, is called as a helper, or takes over from a trace.
 */
#include <elf.h>

#include "arch/x86_64/x86_64.h"
#include "runtime/luajit/frames.h"

enum {
    R12 = X86_64_R12,
    R13,
    R14,
    R15,
    ALIGNMENT = 16,
    INTERPRETER_FRAME = 80,
    TRACE_FRAME = 96,
    THREAD_SLOT = -64,
    EXIT_STATE = 256, /* the registers that the exit handler saves before it calls */
    LARGEST_ADJUSTMENT = 1024 + 256,
    JUMP_SIZE = 5,
    EXIT_STUBS_SIZE = 32 * 4 + JUMP_SIZE,
};

static const struct frame_rule interpreter_rule = {
    .type = RULE_OFFSETS,
    .cfa_register = X86_64_RSP,
    .cfa_offset = INTERPRETER_FRAME,
    .return_register = NO_REGISTER,
    .return_offset = -8,
    .preserved = 1 << R12 | 1 << R13,
    .saved_count = 4,
    .saved_register = {X86_64_RBP, X86_64_RBX, R15, R14},
    .saved_offset = {-16, -24, -32, -40},
};

static struct frame_rule rule_of_size(int32_t size)
{
    struct frame_rule rule = interpreter_rule;
    rule.cfa_offset = size;
    return rule;
}

static struct frame_rule trace_rule(int32_t adjustment)
{
    struct frame_rule rule = rule_of_size(TRACE_FRAME + adjustment);
    frame_rule_save(&rule, R12, -INTERPRETER_FRAME);
    frame_rule_save(&rule, R13, -INTERPRETER_FRAME - 8);
    return rule;
}

static bool is_interpreter_rule(const struct frame_rule *rule)
{
    return luajit_is_same_rule(rule, &interpreter_rule);
}

#define BYTES(literal) literal, sizeof(literal) - 1

/* The offset of some bytes in the code, or -1. */
static ptrdiff_t find_bytes(const struct code *code, const void *wanted, size_t size)
{
    size_t length = 0;
    const char *bytes = code->bytes ? g_bytes_get_data(code->bytes, &length) : NULL;
    const char *found = bytes ? memmem(bytes, length, wanted, size) : NULL;
    return found ? found - bytes : -1;
}

static bool has_bytes_at(const struct code *code, uint64_t offset, const void *wanted, size_t size)
{
    size_t length = 0;
    const char *bytes = code->bytes ? g_bytes_get_data(code->bytes, &length) : NULL;
    return offset < length && size <= length - offset && memcmp(bytes + offset, wanted, size) == 0;
}

/* push r13; push r12; ... push rsi */
#define SAVE_EXIT_STATE "\x41\x55\x41\x54\x41\x53\x41\x52\x41\x51\x41\x50\x57\x56"
/* lea rcx, [rsp+16]; mov r13, [rcx-8]; mov r12, [rcx]; mov rsp, rcx */
#define LEAVE_TRACE "\x48\x8d\x4c\x24\x10\x4c\x8b\x69\xf8\x4c\x8b\x21\x48\x89\xcc"
/* sub rsp, 16; mov [rsp+16], r12; mov [rsp+8], r13; jmp rax */
#define ENTER_TRACE "\x48\x83\xec\x10\x4c\x89\x64\x24\x10\x4c\x89\x6c\x24\x08\xff\xe0"
/* After push rbp: push rbx; push r15; push r14; sub rsp, 40 */
#define PROLOGUE "\x53\x41\x57\x41\x56\x48\x83\xec\x28"
/* add rsp, 40; pop r14; pop r15; pop rbx; pop rbp */
#define EPILOGUE "\x48\x83\xc4\x28\x41\x5e\x41\x5f\x5b\x5d"

static bool find_exit_handler(const struct code *interpreter, struct luajit_extent *handler)
{
    ptrdiff_t start = find_bytes(interpreter, BYTES(SAVE_EXIT_STATE));
    ptrdiff_t end = find_bytes(interpreter, BYTES(LEAVE_TRACE));
    *handler = (struct luajit_extent){interpreter->address + start, end - start};
    return start >= 0 && end > start;
}

static bool find_exit_stubs(const struct target *target, uint64_t address, uint64_t handler,
                            struct luajit_extent *stubs)
{
    uint8_t bytes[EXIT_STUBS_SIZE];
    size_t size = target_read_some(target, address, bytes, sizeof bytes);
    for (size_t at = 0; at + JUMP_SIZE <= size; at++) {
        int32_t distance;
        memcpy(&distance, bytes + at + 1, sizeof distance);
        uint64_t end = address + at + JUMP_SIZE;
        if (bytes[at] == 0xe9 && end + distance == handler) {
            *stubs = (struct luajit_extent){end - EXIT_STUBS_SIZE, EXIT_STUBS_SIZE};
            return true;
        }
    }
    return false;
}

/* The instructions at which the frame is not as the table says. */
static const struct transition {
    const char *bytes;
    size_t size;
    uint8_t offset; /* of the pc in the bytes */
    uint8_t cfa_register, cfa_offset;
} transitions[] = {
    {BYTES(PROLOGUE), 0, X86_64_RSP, 16},     {BYTES(PROLOGUE), 1, X86_64_RSP, 24},
    {BYTES(PROLOGUE), 3, X86_64_RSP, 32},     {BYTES(PROLOGUE), 5, X86_64_RSP, 40},
    {BYTES(EPILOGUE), 4, X86_64_RSP, 40},     {BYTES(EPILOGUE), 6, X86_64_RSP, 32},
    {BYTES(EPILOGUE), 8, X86_64_RSP, 24},     {BYTES(EPILOGUE), 9, X86_64_RSP, 16},
    {BYTES(ENTER_TRACE), 4, X86_64_RSP, 96},  {BYTES(ENTER_TRACE), 9, X86_64_RSP, 96},
    {BYTES(ENTER_TRACE), 14, X86_64_RSP, 96}, {BYTES(LEAVE_TRACE), 0, X86_64_RSP, 96},
    {BYTES(LEAVE_TRACE), 5, X86_64_RCX, 80},  {BYTES(LEAVE_TRACE), 9, X86_64_RCX, 80},
    {BYTES(LEAVE_TRACE), 12, X86_64_RCX, 80},
};

static bool is_aligned(const struct unwind_walk *walk)
{
    return unwind_current(walk)->sp % ALIGNMENT == 0;
}

static enum unwind_step step_interpreter(struct unwind_walk *walk, bool *in_frame, bool *in_helper)
{
    const struct code *interpreter = code_of(unwind_current(walk)->image);
    uint64_t offset = unwind_current(walk)->pc - interpreter->address;
    for (size_t i = 0; !walk->is_return && i < G_N_ELEMENTS(transitions); i++) {
        const struct transition *next = &transitions[i];
        if (has_bytes_at(interpreter, offset - next->offset, next->bytes, next->size)) {
            struct frame_rule rule =
                next->cfa_register == X86_64_RCX ? trace_rule(0) : interpreter_rule;
            rule.cfa_register = next->cfa_register;
            rule.cfa_offset = next->cfa_offset;
            return luajit_step_by(walk, rule);
        }
    }
    /* The whole frame is aligned. What is not has only a return address. */
    *in_frame = is_aligned(walk);
    *in_helper = !*in_frame && !has_bytes_at(interpreter, offset + 1, BYTES(PROLOGUE)) &&
                 !has_bytes_at(interpreter, offset - strlen(EPILOGUE), BYTES(EPILOGUE));
    return luajit_step_by(walk, *in_frame ? interpreter_rule : walk->arch->entry_rule);
}

/*
 * A trace lowers rsp from where its parent left it, right before it stores its number:
 *     add rsp, -N; mov dword [r14+vmstate], NUMBER
 * Returns by how much rsp is still to be lowered.
 */
static int32_t adjustment_to_come(const struct code *code, uint16_t number, uint64_t offset)
{
    enum {
        STORE_SIZE = 11,
        LONGEST_HEAD = 512
    };
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(code->bytes, &size);
    for (size_t at = 0; at + STORE_SIZE <= MIN(size, LONGEST_HEAD) && offset < LONGEST_HEAD; at++) {
        if (bytes[at] != 0x41 || !has_bytes_at(code, at, BYTES("\x41\xc7\x86")) ||
            !has_bytes_at(code, at + 7, &(uint32_t){number}, sizeof(uint32_t)))
            continue;
        int32_t amount = 0;
        if (offset < at && has_bytes_at(code, at - 4, BYTES("\x48\x83\xc4")))
            amount = bytes[at - 1] - 256;
        else if (offset < at && has_bytes_at(code, at - 7, BYTES("\x48\x81\xc4")))
            memcpy(&amount, bytes + at - sizeof amount, sizeof amount);
        return amount < 0 && amount >= -LARGEST_ADJUSTMENT ? -amount : 0;
    }
    return 0;
}

static enum unwind_step step_trace(struct unwind_walk *walk, const struct luajit_trace *trace)
{
    const struct code *code = code_of(unwind_current(walk)->image);
    uint64_t offset = unwind_current(walk)->pc - code->address;
    int32_t adjustment = trace->stack_adjustment;
    if (adjustment && !walk->is_return) {
        bool is_leaving = !trace->loop_offset && offset + JUMP_SIZE >= code->size;
        adjustment = is_leaving ? 0 : adjustment - adjustment_to_come(code, trace->number, offset);
    }
    return luajit_step_by(walk, trace_rule(adjustment));
}

/* Spill slots hold stale return addresses, so a frame must also have its lua_State. */
static bool is_frame(struct unwind_walk *walk, uint64_t cfa)
{
    uint64_t return_address, address;
    struct luajit_thread thread;
    if (!unwind_read(walk, cfa - 8, &return_address) ||
        !unwind_read(walk, cfa + THREAD_SLOT, &address) ||
        !unwind_follows_call(walk, return_address))
        return false;
    return target_read(walk->space->target, address, &thread, sizeof thread) &&
           thread.type == LUAJIT_THREAD;
}

static enum unwind_step step_exit(struct unwind_walk *walk)
{
    int32_t least = walk->is_return ? EXIT_STATE : is_aligned(walk) ? 0 : 8;
    for (int32_t extra = least; extra <= EXIT_STATE + LARGEST_ADJUSTMENT && !walk->ran_out;
         extra += ALIGNMENT) {
        if (is_frame(walk, unwind_current(walk)->sp + TRACE_FRAME + extra)) {
            unwind_current(walk)->guessed = extra > least;
            return luajit_step_by(walk, trace_rule(extra));
        }
    }
    return walk->ran_out ? UNWIND_FAILED : UNWIND_DECLINED;
}

/* A stub pushes rbp, and jumps into the interpreter's prologue. */
static enum unwind_step step_callback_stub(struct unwind_walk *walk)
{
    return luajit_step_by(walk, is_aligned(walk) ? rule_of_size(16) : walk->arch->entry_rule);
}

const struct luajit_frames luajit_frames_x86_64 = {
    .elf_machine = EM_X86_64,
    .dispatch_register = R14,
    .bytecode_register = X86_64_RBX,
    .base_register = X86_64_RDX,
    .frame_size = INTERPRETER_FRAME,
    .previous_slot = 32,
    .results_slot = 8,
    .is_interpreter_rule = is_interpreter_rule,
    .find_exit_handler = find_exit_handler,
    .find_exit_stubs = find_exit_stubs,
    .step_interpreter = step_interpreter,
    .step_trace = step_trace,
    .step_exit = step_exit,
    .step_callback_stub = step_callback_stub,
};
