/*
 * A plug-in for `calc --unregistered`. It reads calc's own table of functions from outside, and
 * knows the shape of calc's frames.
 */
#include <jitscope/plugin.h>
#include <stdlib.h>

#include "calc.h"

struct watched {
    const struct jitscope_process *process;
    uint64_t address; /* of calc_program */
    struct program program;
};

static void *recognize(const struct jitscope_process *process)
{
    uint64_t address = process->find_symbol(process, "calc_program");
    struct watched *watched = address ? malloc(sizeof *watched) : NULL;
    if (watched)
        *watched = (struct watched){.process = process, .address = address};
    return watched;
}

static bool claim(void *state, uint64_t address, struct jitscope_claim *claim)
{
    struct watched *watched = state;
    struct program *program = &watched->program;
    if (!watched->process->read(watched->process, watched->address, program, sizeof *program))
        return false;
    for (size_t i = 0; i < program->count && i < MAX_FUNCTIONS; i++) {
        struct function *function = &program->functions[i];
        if (address - (uintptr_t)function->entry >= function->size)
            continue;
        function->name[MAX_NAME - 1] = '\0';
        claim->start = (uintptr_t)function->entry;
        claim->size = function->size;
        claim->name = function->name;
        claim->tier = "baseline";
        claim->data = function->frame_size;
        return true;
    }
    return false;
}

/* A sample may land in the prologue or the epilogue, where only part of the frame exists. */
static enum jitscope_step_result step(void *state, struct jitscope_frame *frame)
{
    (void)state;
    uint64_t done = frame->pc - frame->start, left = frame->size - done;
    uint64_t sp = frame->registers[STACK_POINTER];
    if (done >= PROLOGUE_END && left > POP_START)
        sp += frame->data;
    if (done >= PUSH_END && left > RETURN_START) {
        if (!frame->read_stack(frame, sp, &frame->registers[SAVED_REGISTER]))
            return JITSCOPE_FRAME_FAILED;
        frame->known_registers |= 1 << SAVED_REGISTER;
        sp += 8;
    } else if (LINK_REGISTER) {
        frame->pc = frame->registers[LINK_REGISTER];
        return JITSCOPE_FRAME_CALLER;
    }
    frame->registers[STACK_POINTER] = sp + 8;
    return frame->read_stack(frame, sp, &frame->pc) ? JITSCOPE_FRAME_CALLER : JITSCOPE_FRAME_FAILED;
}

const struct jitscope_plugin jitscope_plugin = {
    .version = JITSCOPE_PLUGIN_VERSION,
    .name = "calc",
    .recognize = recognize,
    .claim = claim,
    .step = step,
    .forget = free,
};
