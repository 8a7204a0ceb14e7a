#pragma once

#include "arch/arch.h"

/* DWARF's numbers are the encoding's: n for xn. */
enum aarch64_register {
    AARCH64_IP0 = 16,
    AARCH64_IP1 = 17,
    AARCH64_FP = 29,
    AARCH64_LR = 30,
    AARCH64_SP = 31,
    AARCH64_PC = 32,
};

extern const struct arch aarch64_arch;
extern const struct call_abi aarch64_call_abi;

bool aarch64_trace_frame(const struct trace_request *request, struct frame_rule *rule);
void aarch64_correct_rule(const struct trace_request *request, struct frame_rule *rule);
