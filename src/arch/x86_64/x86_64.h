#pragma once

#include "arch/arch.h"

/* DWARF's order, which is not the instruction encoding's. */
enum x86_64_register {
    X86_64_RAX,
    X86_64_RDX,
    X86_64_RCX,
    X86_64_RBX,
    X86_64_RSI,
    X86_64_RDI,
    X86_64_RBP,
    X86_64_RSP,
    X86_64_R8,
    X86_64_R9,
    X86_64_R10,
    X86_64_R11,
    X86_64_R12,
    X86_64_R13,
    X86_64_R14,
    X86_64_R15,
    X86_64_REGISTER_COUNT,
    X86_64_RIP = X86_64_REGISTER_COUNT,
};

extern const struct arch x86_64_arch;
extern const struct call_abi x86_64_call_abi;

bool x86_64_trace_frame(const struct trace_request *request, struct frame_rule *rule);
