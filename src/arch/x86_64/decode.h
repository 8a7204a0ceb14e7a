/* What the two halves of the x86-64 instruction set share. */
#pragma once

#include <Zydis/Zydis.h>

#include "arch/instruction.h"

struct x86_64_decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

bool x86_64_decode_fully(const uint8_t *bytes, size_t size, struct x86_64_decoded *decoded);

void x86_64_format(const struct instruction *instruction, const uint8_t *bytes,
                   const char *const *names, GString *text);
