#include "unwind/expression.h"

#include <dwarf.h>
#include <stdlib.h>

enum {
    STACK_DEPTH = 32,
    MAX_STEPS = 256
};

struct machine {
    struct unwind_walk *walk;
    uint64_t cfa;
    uint64_t stack[STACK_DEPTH];
    unsigned depth;
    bool is_value; /* the result is the value itself, not where it is kept */
    bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == STACK_DEPTH)
        machine->failed = true;
    else
        machine->stack[machine->depth++] = value;
}

static uint64_t pick(struct machine *machine, uint64_t index)
{
    machine->failed |= index >= machine->depth;
    return machine->failed ? 0 : machine->stack[machine->depth - 1 - index];
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = pick(machine, 0);
    machine->depth -= !machine->failed;
    return value;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    const struct unwind_walk *walk = machine->walk;
    uint64_t value = walk->registers.pc;
    if (number != walk->arch->program_counter)
        machine->failed |= !registers_get(&walk->registers, number, &value);
    push(machine, value + offset);
}

static bool combine(uint8_t operation, uint64_t a, uint64_t b, uint64_t *result)
{
    int64_t left = a, right = b;
    // clang-format off
    switch (operation) {
    case DW_OP_plus:  *result = a + b; break;
    case DW_OP_minus: *result = a - b; break;
    case DW_OP_mul:   *result = a * b; break;
    case DW_OP_and:   *result = a & b; break;
    case DW_OP_or:    *result = a | b; break;
    case DW_OP_xor:   *result = a ^ b; break;
    case DW_OP_shl:   *result = b < 64 ? a << b : 0; break;
    case DW_OP_shr:   *result = b < 64 ? a >> b : 0; break;
    case DW_OP_shra:  *result = left >> MIN(b, 63); break;
    case DW_OP_eq:    *result = left == right; break;
    case DW_OP_ne:    *result = left != right; break;
    case DW_OP_lt:    *result = left < right; break;
    case DW_OP_le:    *result = left <= right; break;
    case DW_OP_gt:    *result = left > right; break;
    case DW_OP_ge:    *result = left >= right; break;
    default: return false;
    }
    // clang-format on
    return true;
}

static void execute(struct machine *machine, const Dwarf_Op *operation)
{
    uint8_t atom = operation->atom;
    uint64_t value = 0;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
        push(machine, atom - DW_OP_lit0);
    } else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
        push(machine, operation->number);
    } else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
        push_register(machine, atom - DW_OP_breg0, operation->number);
    } else if (atom == DW_OP_bregx) {
        push_register(machine, operation->number, operation->number2);
    } else if (atom == DW_OP_regx) {
        push_register(machine, operation->number, 0);
        machine->is_value = true;
    } else if (atom == DW_OP_stack_value) {
        machine->is_value = true;
    } else if (atom == DW_OP_call_frame_cfa) {
        push(machine, machine->cfa);
    } else if (atom == DW_OP_plus_uconst) {
        push(machine, pop(machine) + operation->number);
    } else if (atom == DW_OP_deref) {
        machine->failed |= !unwind_read(machine->walk, pop(machine), &value);
        push(machine, value);
    } else if (atom == DW_OP_dup || atom == DW_OP_over || atom == DW_OP_pick) {
        push(machine, pick(machine, atom == DW_OP_pick ? operation->number : atom == DW_OP_over));
    } else if (atom == DW_OP_drop) {
        pop(machine);
    } else if (atom == DW_OP_neg || atom == DW_OP_not) {
        push(machine, ~pop(machine) + (atom == DW_OP_neg));
    } else if (atom == DW_OP_swap) {
        uint64_t top = pop(machine), second = pop(machine);
        push(machine, top);
        push(machine, second);
    } else if (atom != DW_OP_nop) {
        uint64_t right = pop(machine), left = pop(machine);
        machine->failed |= !combine(atom, left, right, &value);
        push(machine, value);
    }
}

static size_t jump_target(const Dwarf_Op *operations, size_t count, const Dwarf_Op *jump)
{
    const int jump_size = 3;
    uint64_t offset = jump->offset + jump_size + (int16_t)jump->number;
    size_t index = 0;
    while (index < count && operations[index].offset != offset)
        index++;
    return index;
}

static bool evaluate(struct machine *machine, const Dwarf_Op *operations, size_t count,
                     uint64_t *result)
{
    *machine = (struct machine){.walk = machine->walk, .cfa = machine->cfa};
    for (size_t next = 0, steps = 0; next < count && !machine->failed; steps++) {
        const Dwarf_Op *operation = &operations[next++];
        if (operation->atom != DW_OP_skip && operation->atom != DW_OP_bra)
            execute(machine, operation);
        else if (operation->atom == DW_OP_skip || pop(machine))
            next = jump_target(operations, count, operation);
        machine->failed |= steps == MAX_STEPS;
    }
    *result = pop(machine);
    return !machine->failed;
}

/* The caller's value of a register, or with `is_return_address` of that column. */
static bool recover(struct machine *machine, Dwarf_Frame *row, int number, bool is_return_address,
                    uint64_t *value)
{
    struct unwind_walk *walk = machine->walk;
    Dwarf_Op storage[3], *operations;
    size_t count;
    if (dwarf_frame_register(row, number, storage, &operations, &count) != 0)
        return false;
    if (count == 0) {
        bool is_kept = is_return_address || walk->arch->callee_saved >> number & 1;
        return is_kept && registers_get(&walk->registers, number, value);
    }
    if (!evaluate(machine, operations, count, value))
        return false;
    if (machine->is_value)
        return true;
    if (!is_return_address && *value < unwind_current(walk)->sp)
        return registers_get(&walk->registers, number, value);
    return unwind_read(walk, *value, value);
}

bool expression_step(struct unwind_walk *walk, struct cfi *cfi, uint64_t address,
                     struct registers *caller, bool *is_signal)
{
    g_autofree Dwarf_Frame *row = cfi_find_row(cfi, address);
    struct machine machine = {.walk = walk};
    Dwarf_Op *operations;
    size_t count;
    uint64_t value;
    if (!row || dwarf_frame_cfa(row, &operations, &count) != 0 ||
        !evaluate(&machine, operations, count, &value))
        return false;
    machine.cfa = value;

    int return_column = dwarf_frame_info(row, NULL, NULL, is_signal);
    if (!recover(&machine, row, return_column, true, &caller->pc))
        return false;
    *caller = (struct registers){.pc = arch_code_address(walk->arch, caller->pc)};
    registers_set(caller, walk->arch->stack_pointer, machine.cfa);
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (number != walk->arch->program_counter && recover(&machine, row, number, false, &value))
            registers_set(caller, number, value);
    return true;
}
