/*
 * misdescribed registry|dump|plug-in|endless: runs main > outer > relay > inner > leaf, where
 * `outer` and `inner` are generated. The description of `inner` takes in the frame of `relay`, so
 * it leads to a true return address of the wrong caller. With PLUGIN, this is a plug-in that makes
 * that mistake.
 */
#include <jitscope/plugin.h>

#include "burn.h"
#include "library/thunk.h"
#include "perf_files/toy.h"

/* From a thunk's call to the start of the next thunk. */
#if defined(__aarch64__)
#define CALL_NEXT "\x0e\0\0\x94"
#else
#define CALL_NEXT "\xe8\x38\0\0\0"
#endif

enum {
    THUNK_FRAME = 16,
    RELAY_FRAME = 16,
    STACK_POINTER = MACHINE == 62 ? JITSCOPE_X86_64_RSP : JITSCOPE_AARCH64_SP,
};

#ifndef PLUGIN

uint8_t *thunks;

KEPT static void leaf(void)
{
    burn_steps(200000);
}

KEPT static void relay(void)
{
    ((thunk_function *)(thunks + THUNK_SPACING))(leaf);
}

/* Registers a function that starts as a thunk does, with a frame that is too large. */
static void misdescribe_inner(const void *code, size_t size)
{
    const size_t count = sizeof thunk_steps / sizeof *thunk_steps;
    struct jitscope_frame_step steps[sizeof thunk_steps / sizeof *thunk_steps];
    memcpy(steps, thunk_steps, sizeof steps);
    steps[count / 2] = (struct jitscope_frame_step){thunk_steps[0].offset,
                                                    JITSCOPE_STEP_ADJUST_STACK, 0, -RELAY_FRAME};
    struct jitscope_code_desc inner = thunk_desc("inner", code, NULL);
    inner.code_size = size;
    inner.frame_steps = steps;
    inner.frame_step_count = count / 2 + 1;
    REQUIRE(jitscope_register(&inner, NULL) == 0);
}

KEPT static void leaf_and_exit(void)
{
    while (cpu_milliseconds() < 200)
        leaf();
    exit(0);
}

/* Here all three are generated, call each other directly, and have no return to be checked by. */
static void run_endless(void)
{
    const char *const names[] = {"outer", "relay"};
    const struct function caller = FUNCTION(NULL, CALL_NEXT);
    uint8_t *code = thunk_map(3);
    for (size_t i = 0; i < 2; i++, code += THUNK_SPACING) {
        struct jitscope_code_desc desc = thunk_desc(names[i], code, NULL);
        memcpy(code + THUNK_CALL, caller.bytes, caller.size);
        __builtin___clear_cache((char *)code, (char *)code + THUNK_SPACING);
        desc.code_size = THUNK_CALL + caller.size;
        desc.frame_step_count /= 2;
        REQUIRE(jitscope_register(&desc, NULL) == 0);
    }
    misdescribe_inner(code, THUNK_CALL_END);
    ((thunk_function *)(code - 2 * THUNK_SPACING))(leaf_and_exit);
}

static void tell_dump(int dump, const char *name, const uint8_t *code, int frame_size)
{
    struct thunk_eh_frame frame;
    thunk_write_eh_frame(&frame, code);
    frame.start = -(int)((sizeof thunk_code + 7) / 8 * 8 + offsetof(struct thunk_eh_frame, start));
    frame.program[3] = frame_size;
    const char index[20] = {1, 0x1b, 3, 0x3b};
    const size_t size = sizeof frame + sizeof index;
    const uint64_t header[] = {4 | (40 + size) << 32, now(CLOCK_MONOTONIC), size, sizeof index,
                               size};
    put(dump, header, sizeof header);
    put(dump, &frame, sizeof frame);
    put(dump, index, sizeof index);
    struct function function = {name, (const char *)thunk_code, sizeof thunk_code};
    dump_load(dump, (const char *)code, function, now(CLOCK_MONOTONIC));
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    thunks = thunk_map(2);
    if (strcmp(argv[1], "endless") == 0)
        run_endless();
    if (strcmp(argv[1], "registry") == 0) {
        thunk_register("outer", thunks, NULL);
        misdescribe_inner(thunks + THUNK_SPACING, sizeof thunk_code);
    }
    if (strcmp(argv[1], "dump") == 0) {
        int dump = open_dump(0);
        tell_dump(dump, "outer", thunks, THUNK_FRAME);
        tell_dump(dump, "inner", thunks + THUNK_SPACING, THUNK_FRAME + RELAY_FRAME);
    }
    for (double end = cpu_milliseconds() + 200; cpu_milliseconds() < end;)
        ((thunk_function *)thunks)(relay);
}

#else

static void *recognize(const struct jitscope_process *process)
{
    return process->find_symbol(process, "thunks") ? (void *)process : NULL;
}

static bool claim(void *state, uint64_t address, struct jitscope_claim *claim)
{
    const struct jitscope_process *process = state;
    uint64_t first;
    if (!process->read(process, process->find_symbol(process, "thunks"), &first, sizeof first))
        return false;
    bool is_inner = address >= first + THUNK_SPACING;
    claim->start = first + is_inner * THUNK_SPACING;
    claim->size = sizeof thunk_code;
    claim->name = is_inner ? "inner" : "outer";
    claim->data = THUNK_FRAME + is_inner * RELAY_FRAME;
    return address - claim->start < claim->size;
}

static enum jitscope_step_result step(void *state, struct jitscope_frame *frame)
{
    (void)state;
    if (!frame->pc_is_return_address)
        return JITSCOPE_FRAME_DECLINED;
    uint64_t sp = frame->registers[STACK_POINTER] += frame->data;
    return frame->read_stack(frame, sp - 8, &frame->pc) ? JITSCOPE_FRAME_CALLER
                                                        : JITSCOPE_FRAME_FAILED;
}

const struct jitscope_plugin jitscope_plugin = {JITSCOPE_PLUGIN_VERSION, "wrong", recognize, claim,
                                                .step = step};

#endif
