/* Included by machine.h alone. */
#pragma once

#include <elf.h>
#include <jitscope/jit.h>

static const struct machine machine = {
    .elf_machine = EM_AARCH64,
    .stack_pointer = JITSCOPE_AARCH64_SP,
    .return_address = JITSCOPE_AARCH64_LR,
    .general_registers = 32,
    .registers = 96,
    .signs_return_addresses = true,
    .preserved = {0xfff << 19, 0, 0xff << 8}, /* x19 to x30, and d8 to d15 */
};
