/* x86-64 instructions in Zydis's terms, for those who need more than struct instruction says. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/instruction.h"

struct x86_64_decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool x86_64_decode_fully(const uint8_t *bytes, size_t size, struct x86_64_decoded *decoded);

/* The DWARF number of a whole general register; else NO_REGISTER. */
unsigned x86_64_register_number(ZydisRegister name);

/* A bit for each general register that it writes, wholly or in part, by DWARF numbers. */
uint32_t x86_64_written_registers(const struct x86_64_decoded *decoded);

void x86_64_format(const struct instruction *instruction, const uint8_t *bytes,
                   const char *const *names, GString *text);

size_t x86_64_skip_local(const uint8_t *bytes, size_t size, size_t offset);
