/* Included by machine.h alone. */
#pragma once

#include <elf.h>
#include <jitscope/jit.h>

static const struct machine machine = {
    .elf_machine = EM_X86_64,
    .stack_pointer = JITSCOPE_X86_64_RSP,
    .return_address = 16,
    .call_push_size = 8,
    .general_registers = 16,
    .registers = 33,
    .preserved = {1 << JITSCOPE_X86_64_RBX | 1 << JITSCOPE_X86_64_RBP | 0xf << JITSCOPE_X86_64_R12},
};
