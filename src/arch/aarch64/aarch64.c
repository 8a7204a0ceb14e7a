#include "arch/aarch64/aarch64.h"

#include <elf.h>

#include "arch/aarch64/encoding.h"
#include "arch/instruction.h"
#include "arch/mover.h"

/* perf events, ptrace and signal frames all have x0 to x30, sp and pc in a row. */
static void registers_from_perf(uint64_t mask, const uint64_t *values, struct registers *registers)
{
    *registers = (struct registers){0};
    for (; mask; mask &= mask - 1, values++) {
        unsigned number = __builtin_ctzll(mask);
        if (number < AARCH64_PC)
            registers_set(registers, number, *values);
        else if (number == AARCH64_PC)
            registers->pc = *values;
    }
}

#define ALL_REGISTERS ((UINT64_C(2) << AARCH64_PC) - 1)

static void registers_from_ptrace(const uint64_t *words, struct registers *registers)
{
    registers_from_perf(ALL_REGISTERS, words, registers);
}

/* Only the processor knows how many bits a signature takes. xpaclri is a nop if there are none. */
static uint64_t strip_signature(uint64_t address)
{
#if defined(__aarch64__)
    register uint64_t link __asm__("x30") = address;
    __asm__("hint #7" : "+r"(link));
    return link;
#else
    return address & ((UINT64_C(1) << 48) - 1);
#endif
}

static bool ends_in_call(const uint8_t bytes[ARCH_LONGEST_CALL])
{
    struct instruction last;
    return aarch64_instruction_set.decode(bytes + ARCH_LONGEST_CALL - A64_SIZE, A64_SIZE, 0,
                                          &last) &&
           last.flow == FLOW_CALL;
}

static uint64_t call_target(const uint8_t bytes[ARCH_LONGEST_CALL], uint64_t return_address)
{
    uint32_t word = a64_word(bytes + ARCH_LONGEST_CALL - A64_SIZE);
    return a64_is(word, 0xfc000000, 0x94000000)
               ? return_address + (a64_signed_bits(word, 0, 26) - 1) * A64_SIZE
               : 0;
}

static bool is_veneer_register(unsigned number)
{
    return number == AARCH64_IP0 || number == AARCH64_IP1;
}

/* Files have adrp and ldr. JIT linkers may have a literal load instead, and jump at once. */
static uint64_t plt_slot(const uint8_t *bytes, size_t size, uint64_t address)
{
    size_t at = size >= A64_SIZE && a64_is_landing(a64_word(bytes)) ? A64_SIZE : 0;
    struct instruction first;
    if (!aarch64_instruction_set.decode(bytes + at, size - at, address + at, &first) ||
        !is_veneer_register(a64_rd(a64_word(bytes + at))))
        return 0;
    const struct instruction_operand *slot = instruction_operand(&first, OPERAND_MEMORY);
    for (size_t next = at + A64_SIZE; slot && next + A64_SIZE <= size; next += A64_SIZE) {
        uint32_t word = a64_word(bytes + next);
        if (a64_is(word, 0xffffffdf, 0xd61f0200)) /* br x16 or x17 */
            return slot->value;
        if (a64_written_registers(word) & ~(1U << AARCH64_IP0 | 1U << AARCH64_IP1))
            break;
    }
    return 0;
}

/* The kernel's struct rt_sigframe starts at the stack pointer. */
static const struct frame_rule signal_rule = {
    .type = RULE_CONTEXT, .cfa_register = AARCH64_SP, .cfa_offset = 312, .return_offset = 256};

/* Linkers write no tables for PLT stubs, and the kernel none for the end of a signal handler. */
static bool find_standard_rule(const struct trace_request *request, struct frame_rule *rule)
{
    const uint32_t number_of_sigreturn = 0xd2801168; /* mov x8, #139 */
    const uint32_t number_of_exit = 0xd2800ba8;      /* mov x8, #93, where a thread of musl ends */
    const size_t before = 16;
    uint8_t window[40] = {0};
    size_t size = memory_read(request->code, request->pc - before, window, sizeof window);
    for (size_t at = 0; at <= before && at + 2 * sizeof(uint32_t) <= size; at += A64_SIZE) {
        if (at + A64_SIZE >= before && a64_word(window + at) == number_of_sigreturn &&
            a64_word(window + at + A64_SIZE) == A64_SVC) {
            *rule = signal_rule;
            return true;
        }
        if (at == before && a64_word(window + at) == number_of_exit &&
            a64_word(window + at + A64_SIZE) == A64_SVC) {
            *rule = (struct frame_rule){.type = RULE_ROOT};
            return true;
        }
        if (plt_slot(window + at, size - at, request->pc - before + at))
            return aarch64_trace_frame(request, rule);
    }
    return false;
}

enum {
    CALLEE_SAVED = 0x7ff << 19 /* x19 to x29 */
};

const struct arch aarch64_arch = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .relative_relocation = R_AARCH64_RELATIVE,
    .instruction_set = &aarch64_instruction_set,
    .mover = &aarch64_mover,
    .stack_pointer = AARCH64_SP,
    .frame_pointer = AARCH64_FP,
    .program_counter = AARCH64_PC,
    .arguments = {0, 1, 2},
    .callee_saved = CALLEE_SAVED,
    .frame_pointer_rule = {.type = RULE_OFFSETS,
                           .cfa_register = AARCH64_FP,
                           .cfa_offset = 16,
                           .cfa_is_loose = true,
                           .return_register = NO_REGISTER,
                           .return_offset = -8,
                           .saved_count = 1,
                           .saved_register = {AARCH64_FP},
                           .saved_offset = {-16}},
    .entry_rule = {.type = RULE_OFFSETS,
                   .cfa_register = AARCH64_SP,
                   .return_register = AARCH64_LR,
                   .preserved = CALLEE_SAVED},
    .perf_registers = ALL_REGISTERS,
    .registers_from_perf = registers_from_perf,
    .registers_from_ptrace = registers_from_ptrace,
    .ptrace_program_counter = AARCH64_PC,
    .call_abi = &aarch64_call_abi,
    .strip_signature = strip_signature,
    .trace_frame = aarch64_trace_frame,
    .context_count = REGISTER_COUNT,
    .find_standard_rule = find_standard_rule,
    .correct_rule = aarch64_correct_rule,
    .ends_in_call = ends_in_call,
    .call_target = call_target,
    .plt_slot = plt_slot,
};
