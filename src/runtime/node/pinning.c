/*
 * V8's collector visits two things in code: objects, which are whole addresses or loads from a
 * pool, and branches to other code. Safepoints and deoptimisation exits are all calls.
 */
#include "runtime/node/pinning.h"

#include <elf.h>

/* The register that points at the isolate's roots, by its DWARF number. */
static unsigned root_register(const struct arch *arch)
{
    return arch->elf_machine == EM_X86_64 ? 13 : 26;
}

static bool is_in_heap(const struct target *target, uint64_t value)
{
    const uint64_t object_tag = 1;
    uint8_t byte;
    return value & object_tag && target_read(target, value, &byte, 1);
}

static void pin_operand(const struct target *target, const struct instruction *instruction,
                        const struct instruction_operand *operand, struct pins *pins)
{
    uint64_t word = 0;
    bool is_inside = operand->value - pins->address < g_bytes_get_size(pins->bytes);
    if (operand->kind == OPERAND_TARGET && !is_inside)
        pins_add(pins, PIN_CHANGING, instruction->address, instruction->length,
                 instruction->flow == FLOW_CALL ? "call" : "branch to other code");
    else if (operand->kind == OPERAND_IMMEDIATE && operand->size == sizeof word && !is_inside &&
             is_in_heap(target, operand->value))
        pins_add(pins, PIN_CHANGING, instruction->address, instruction->length,
                 "the collector updates this object");
    else if (operand->kind == OPERAND_MEMORY && is_inside && operand->access_size == sizeof word &&
             target_read(target, operand->value, &word, sizeof word)) {
        /* V8 finds the word by this load, and shares it among loads of the same constant. */
        pins_add(pins, PIN_FIXED, instruction->address, instruction->length, "load from a pool");
        if (disasm_may_be_address(&(struct instruction_operand){word, .size = sizeof word}) &&
            target_read(target, word, &word, 1))
            pins_add(pins, PIN_CHANGING, operand->value, sizeof word, "constant in a pool");
    }
}

void node_pin(const struct runtime_process *process, const struct code *code, struct pins *pins)
{
    if (code->kind != CODE_OPTIMIZED)
        pins_refuse(pins, "V8 maps each instruction of %s code to its source; edit optimised code",
                    code->tier ?: code_kind_name(code->kind));
    pins->advice = ", and start node with --no-concurrent-recompilation each time, so that it "
                   "compiles alike";
    pins->knows_entries = true;
    pins->reserved_registers = 1U << pins->arch->frame_pointer | 1U << root_register(pins->arch);
    AUTO(disasm) disasm = pins_disassemble(pins);
    for (uint32_t i = 0; i < disasm->items->len; i++) {
        const struct instruction *instruction = &disasm_item(disasm, i)->instruction;
        for (size_t j = 0; j < instruction->operand_count; j++)
            pin_operand(&process->target, instruction, &instruction->operands[j], pins);
    }
}
