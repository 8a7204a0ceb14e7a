#include "arch/x86_64/x86_64.h"

#include <elf.h>
#include <string.h>

#include "arch/mover.h"

/* Bits of the kernel's enum perf_event_x86_regs, which other hosts' headers lack. */
enum {
    PERF_IP = 8,
    PERF_R8 = 16,
    PERF_REGISTERS = 0xff01ff
};

static void registers_from_perf(uint64_t mask, const uint64_t *values, struct registers *registers)
{
    static const uint8_t first_eight[] = {X86_64_RAX, X86_64_RBX, X86_64_RCX, X86_64_RDX,
                                          X86_64_RSI, X86_64_RDI, X86_64_RBP, X86_64_RSP};
    registers->known = 0;
    registers->sp_is_loose = false;
    for (; mask; mask &= mask - 1, values++) {
        unsigned bit = __builtin_ctzll(mask);
        if (bit < PERF_IP)
            registers_set(registers, first_eight[bit], *values);
        else if (bit == PERF_IP)
            registers->pc = *values;
        else if (bit >= PERF_R8 && bit < PERF_R8 + 8)
            registers_set(registers, X86_64_R8 + bit - PERF_R8, *values);
    }
}

/* Places in the kernel's struct user_regs_struct. */
enum {
    PTRACE_RIP = 16
};

static void registers_from_ptrace(const uint64_t *words, struct registers *registers)
{
    static const uint8_t places[X86_64_REGISTER_COUNT] = {10, 12, 11, 5, 13, 14, 4, 19,
                                                          9,  8,  7,  6, 3,  2,  1, 0};
    *registers = (struct registers){.pc = words[PTRACE_RIP]};
    for (unsigned number = 0; number < X86_64_REGISTER_COUNT; number++)
        registers_set(registers, number, words[places[number]]);
}

/* The length of an `ff /2` call without prefixes, from the two bytes after its opcode. */
static size_t indirect_call_length(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    if (mode == 3)
        return 2;
    bool has_sib = base == 4;
    bool absolute = mode == 0 && (has_sib ? sib & 7 : base) == 5;
    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

static bool ends_in_call(const uint8_t bytes[ARCH_LONGEST_CALL])
{
    const uint8_t *end = bytes + ARCH_LONGEST_CALL;
    if (end[-5] == 0xe8)
        return true;
    for (size_t length = 2; length <= 7; length++) {
        const uint8_t *call = end - length;
        if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 &&
            indirect_call_length(call[1], length > 2 ? call[2] : 0) == length)
            return true;
    }
    return false;
}

static uint64_t call_target(const uint8_t bytes[ARCH_LONGEST_CALL], uint64_t return_address)
{
    int32_t distance;
    memcpy(&distance, bytes + ARCH_LONGEST_CALL - sizeof distance, sizeof distance);
    return bytes[ARCH_LONGEST_CALL - 5] == 0xe8 ? return_address + distance : 0;
}

static uint64_t plt_slot(const uint8_t *bytes, size_t size, uint64_t address)
{
    size_t at = size >= 4 && memcmp(bytes, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0; /* endbr64 */
    if (at < size && bytes[at] == 0xf2)                                         /* bnd */
        at++;
    if (at + 6 > size || bytes[at] != 0xff || bytes[at + 1] != 0x25) /* jmp [rip+...] */
        return 0;
    int32_t displacement;
    memcpy(&displacement, bytes + at + 2, sizeof displacement);
    return address + at + 6 + displacement;
}

/* The words of the kernel's struct ucontext that have them, in the order of DWARF's numbers. */
static const uint8_t context_places[X86_64_REGISTER_COUNT] = {18, 17, 19, 16, 14, 13, 15, 20,
                                                              5,  6,  7,  8,  9,  10, 11, 12};

#define SIGRETURN "\x48\xc7\xc0\x0f\0\0\0\x0f\x05" /* mov rax, 15; syscall */
#define EXIT_THREAD \
    "\x89\xc7\x31\xc0\xb0\x3c\x0f\x05" /* mov edi, eax; xor eax, eax; mov al, 60; syscall */

/* musl has no tables for the end of a signal handler, or of a thread. */
static bool find_standard_rule(const struct trace_request *request, struct frame_rule *rule)
{
    uint8_t bytes[sizeof SIGRETURN] = {0};
    memory_read(request->code, request->pc, bytes, sizeof bytes);
    if (memcmp(bytes, EXIT_THREAD, sizeof EXIT_THREAD - 1) == 0) {
        *rule = (struct frame_rule){.type = RULE_ROOT};
        return true;
    }
    if (memcmp(bytes, SIGRETURN, sizeof SIGRETURN - 1) != 0)
        return false;
    *rule =
        (struct frame_rule){.type = RULE_CONTEXT, .cfa_register = X86_64_RSP, .return_offset = 168};
    return true;
}

enum {
    CALLEE_SAVED = 1 << X86_64_RBX | 1 << X86_64_RBP | 0xf << X86_64_R12
};

const struct arch x86_64_arch = {
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .relative_relocation = R_X86_64_RELATIVE,
    .instruction_set = &x86_64_instruction_set,
    .mover = &x86_64_mover,
    .stack_pointer = X86_64_RSP,
    .frame_pointer = X86_64_RBP,
    .program_counter = X86_64_RIP,
    .arguments = {X86_64_RDI, X86_64_RSI, X86_64_RDX},
    .callee_saved = CALLEE_SAVED,
    .frame_pointer_rule = {.type = RULE_OFFSETS,
                           .cfa_register = X86_64_RBP,
                           .cfa_offset = 16,
                           .return_register = NO_REGISTER,
                           .return_offset = -8,
                           .saved_count = 1,
                           .saved_register = {X86_64_RBP},
                           .saved_offset = {-16}},
    .entry_rule = {.type = RULE_OFFSETS,
                   .cfa_register = X86_64_RSP,
                   .cfa_offset = 8,
                   .return_register = NO_REGISTER,
                   .return_offset = -8,
                   .preserved = CALLEE_SAVED},
    .perf_registers = PERF_REGISTERS,
    .registers_from_perf = registers_from_perf,
    .registers_from_ptrace = registers_from_ptrace,
    .ptrace_program_counter = PTRACE_RIP,
    .call_abi = &x86_64_call_abi,
    .trace_frame = x86_64_trace_frame,
    .find_standard_rule = find_standard_rule,
    .context_places = context_places,
    .context_count = X86_64_REGISTER_COUNT,
    .ends_in_call = ends_in_call,
    .call_target = call_target,
    .plt_slot = plt_slot,
};
