/* What differs between architectures. Each machine_NAME.h defines `machine`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MACHINE_REGISTER_LIMIT 96

struct machine {
    uint16_t elf_machine;
    uint8_t stack_pointer;
    uint8_t return_address;    /* the DWARF column */
    uint8_t call_push_size;    /* what a call leaves on the stack */
    uint8_t general_registers; /* numbered from 0 */
    uint8_t registers;         /* with the vector registers */
    bool signs_return_addresses;
    /* One bit for each register whose value the caller gets back. */
    uint32_t preserved[MACHINE_REGISTER_LIMIT / 32];
};

#if defined(__x86_64__)
#include "machine_x86_64.h"
#elif defined(__aarch64__)
#include "machine_aarch64.h"
#else
#error "libjitscope knows x86-64 and AArch64"
#endif
