/* Everything that differs between processors, as one table for each. */
#pragma once

#include <sys/types.h>

#include "arch/frame_rule.h"
#include "base/binary/memory.h"

enum {
    ARCH_LONGEST_CALL = 8
};

/* What trace_frame() may assume. */
struct trace_request {
    struct memory code;
    uint64_t pc;
    bool keeps_frame_pointer; /* the function sets one up before it calls anything */
};

struct arch {
    const char *name;
    uint16_t elf_machine;
    uint32_t relative_relocation; /* the type that adds the load address */
    const struct instruction_set *instruction_set;
    const struct instruction_mover *mover;

    uint8_t stack_pointer, frame_pointer, program_counter; /* DWARF numbers */
    uint8_t arguments[3]; /* likewise, for the first ones of a call */
    uint32_t callee_saved;
    struct frame_rule frame_pointer_rule; /* for a frame that is fully built */
    struct frame_rule entry_rule;         /* at a function's first instruction */

    /* The registers to ask of a perf event, and how to read those that it gives. */
    uint64_t perf_registers;
    void (*registers_from_perf)(uint64_t mask, const uint64_t *values, struct registers *registers);

    /* For the general registers as ptrace gives them, in the set NT_PRSTATUS. */
    void (*registers_from_ptrace)(const uint64_t *words, struct registers *registers);
    uint8_t ptrace_program_counter; /* which of those words it is */
    const struct call_abi *call_abi;

    /* NULL, or takes the signature of pointer authentication off a return address. */
    uint64_t (*strip_signature)(uint64_t address);

    /* Finds the rule at a pc by following the instructions from there to where the frame ends. */
    bool (*trace_frame)(const struct trace_request *request, struct frame_rule *rule);
    /* For RULE_CONTEXT: how many registers there are, and their places if they are not in order. */
    uint8_t context_count;
    const uint8_t *context_places;
    /* Knows the code that the platform itself supplies without a table. */
    bool (*find_standard_rule)(const struct trace_request *request, struct frame_rule *rule);
    /* NULL, or mends a table's rule at an interrupted pc, where compilers are known to be lax. */
    void (*correct_rule)(const struct trace_request *request, struct frame_rule *rule);

    /* Whether these bytes, which precede a would-be return address, end in a call. */
    bool (*ends_in_call)(const uint8_t bytes[ARCH_LONGEST_CALL]);
    /* Where that call goes, if it is a direct one; else 0. */
    uint64_t (*call_target)(const uint8_t bytes[ARCH_LONGEST_CALL], uint64_t return_address);

    /* The slot of the offset table that a PLT stub at `address` jumps through, or 0. */
    uint64_t (*plt_slot)(const uint8_t *bytes, size_t size, uint64_t address);
};

static inline uint64_t arch_code_address(const struct arch *arch, uint64_t return_address)
{
    return arch->strip_signature ? arch->strip_signature(return_address) : return_address;
}

/* For the registers at a function's first instruction. */
static inline uint64_t arch_argument(const struct arch *arch, const struct registers *registers,
                                     unsigned index)
{
    return registers->value[arch->arguments[index]];
}

/* These return NULL for an architecture that we do not know. */
const struct arch *arch_named(const char *name);
const struct arch *arch_for_elf_machine(unsigned machine);

const struct arch *arch_host(void);
