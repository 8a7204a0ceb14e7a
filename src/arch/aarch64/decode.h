/* What the parts of the AArch64 instruction set share. */
#pragma once

#include "arch/aarch64/encoding.h"
#include "arch/instruction.h"

void aarch64_format(const struct instruction *instruction, const uint8_t *bytes,
                    const char *const *names, GString *text);

/* Appends the text of an atomic, or of pointer authentication or BTI. False for anything else. */
bool aarch64_format_extension(uint32_t word, GString *text);

void aarch64_format_rare(GHashTable *texts);
