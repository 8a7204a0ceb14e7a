#include "runtime/pins.h"

#include "base/containers/search.h"
#include "base/text.h"
#include "code/elf/names.h"
#include "code/elf/parts.h"
#include "runtime/host_state.h"

enum {
    MAX_TABLE_ENTRIES = 1 << 12,
    FARTHEST_COLD_PART = 1 << 26, /* a native function's unlikely cases lie outside it */
};

static void place(struct pins *pins, struct pin pin, uint64_t address, uint64_t size)
{
    uint64_t offset = address - pins->address, limit = g_bytes_get_size(pins->bytes);
    if (offset >= limit)
        return;
    pin.offset = offset;
    pin.size = MIN(size, limit - offset);
    g_array_append_val(pins->list, pin);
}

void pins_add(struct pins *pins, enum pin_kind kind, uint64_t address, uint64_t size,
              const char *reason)
{
    g_autofree char *printable = text_printable(reason, strlen(reason));
    reason = g_string_chunk_insert_const(pins->strings, printable);
    place(pins, (struct pin){.kind = kind, .reason = reason}, address, size);
}

void pins_add_role(struct pins *pins, enum pin_role role, uint64_t address, uint64_t size)
{
    static const char *const reasons[] = {
        [PIN_ROLE_IMPLICIT_CHECK] = "implicit check",
        [PIN_ROLE_POLL] = "safepoint poll",
        [PIN_ROLE_STACK_CHECK] = "stack check",
    };
    place(pins, (struct pin){.kind = PIN_FIXED, reasons[role], role}, address, size);
}

bool pins_decode(const struct pins *pins, uint64_t address, struct instruction *instruction)
{
    size_t size, offset = address - pins->address;
    const uint8_t *bytes = g_bytes_get_data(pins->bytes, &size);
    return offset < size &&
           pins->arch->instruction_set->decode(bytes + offset, size - offset, address, instruction);
}

void pins_refuse(struct pins *pins, const char *format, ...)
{
    g_autofree char *text = TEXT_FROM_ARGUMENTS(format);
    pins->refusal = pins->refusal ?: g_string_chunk_insert(pins->strings, text);
}

struct disasm *pins_disassemble(const struct pins *pins)
{
    g_autoptr(GArray) starts = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) data = g_array_new(false, false, sizeof(struct disasm_range));
    for (size_t i = 0; i < pins->list->len; i++) {
        const struct pin *pin = pins_get(pins, i);
        if (pin->kind == PIN_DATA)
            g_array_append_val(data, ((struct disasm_range){pin->offset, pin->size}));
        else if (pin->kind == PIN_ENTRY)
            g_array_append_val(starts, pin->offset);
    }
    return disasm_create(&(struct disasm_input){
        .set = pins->arch->instruction_set,
        .bytes = g_bytes_get_data(pins->bytes, NULL),
        .size = g_bytes_get_size(pins->bytes),
        .address = pins->address,
        .data = (const struct disasm_range *)data->data,
        .data_count = data->len,
        .starts = (const uint32_t *)starts->data,
        .start_count = starts->len,
    });
}

static bool starts_instruction(const struct disasm *disasm, uint64_t address)
{
    uint32_t index = disasm_item_at(disasm, address);
    return index != DISASM_NONE && disasm_item(disasm, index)->kind == DISASM_INSTRUCTION &&
           disasm_item(disasm, index)->instruction.address == address;
}

/* Reads a table of addresses, or of distances from itself. Returns whether there was one. */
static bool pin_table(struct pins *pins, const struct disasm *disasm, const struct target *target,
                      uint64_t table, size_t width)
{
    size_t count = 0;
    for (uint64_t entry = 0;
         count < MAX_TABLE_ENTRIES && target_read(target, table + count * width, &entry, width);
         count++) {
        uint64_t address = width == sizeof entry ? entry : table + (int32_t)entry;
        if (starts_instruction(disasm, address))
            pins_add(pins, PIN_ENTRY, address, 0, "case of a jump table");
        else if (!count || llabs((int64_t)(address - pins->address)) > FARTHEST_COLD_PART)
            break;
    }
    return count > 0;
}

/* A table's address may be loaded far ahead of its jump. Returns whether there was any. */
static bool pin_tables(struct pins *pins, const struct disasm *disasm, const struct target *target)
{
    bool is_found = false;
    for (uint32_t i = 0; target && i < disasm->items->len; i++) {
        const struct instruction *step = &disasm_item(disasm, i)->instruction;
        for (size_t j = 0; j < step->operand_count; j++) {
            const struct instruction_operand *operand = &step->operands[j];
            if (operand->kind != OPERAND_TARGET && disasm_may_be_address(operand))
                is_found |= pin_table(pins, disasm, target, operand->value, sizeof(uint64_t)) ||
                            pin_table(pins, disasm, target, operand->value, sizeof(uint32_t));
        }
    }
    return is_found;
}

/* A jump through a fixed word is a call's last step, and leads out of the function. */
static bool has_hidden_cases(const struct disasm *disasm)
{
    for (uint32_t i = 0; i < disasm->blocks->len; i++) {
        const struct disasm_block *block = disasm_block(disasm, i);
        const struct disasm_item *last =
            disasm_item(disasm, block->first_item + block->item_count - 1);
        if (block->has_unknown_successors && block->successor_count == 0 &&
            !instruction_operand(&last->instruction, OPERAND_MEMORY))
            return true;
    }
    return false;
}

static void pin_item(struct pins *pins, const struct disasm *disasm, const struct disasm_item *item)
{
    const struct instruction *instruction = &item->instruction;
    uint64_t address = pins->address + item->offset;
    if (item->kind != DISASM_INSTRUCTION) {
        pins_add(pins, PIN_DATA, address, item->size, "data");
        if (item->target != DISASM_NONE)
            pins_add(pins, PIN_ENTRY, pins->address + disasm_item(disasm, item->target)->offset, 0,
                     "case of a jump table");
        return;
    }
    const char *reason = instruction->flow == FLOW_CALL                 ? "call"
                         : instruction->flags & INSTRUCTION_SYSTEM_CALL ? "system call"
                         : instruction->flags & INSTRUCTION_LANDING ? "target of indirect branches"
                                                                    : NULL;
    if (reason)
        pins_add(pins, PIN_FIXED, address, item->size, reason);
    for (size_t i = 0; i < instruction->operand_count; i++) {
        const struct instruction_operand *operand = &instruction->operands[i];
        if (operand->kind != OPERAND_TARGET && disasm_may_be_address(operand) &&
            starts_instruction(disasm, operand->value))
            pins_add(pins, PIN_ENTRY, operand->value, 0, "its address is taken");
    }
}

/* What nothing leads to is a handler, or is entered from outside. Padding leads nowhere. */
static void pin_unreached(struct pins *pins, const struct disasm *disasm)
{
    bool may_be_cut_off = false;
    for (uint32_t i = 0; i < disasm->items->len; i++) {
        const struct disasm_item *item = disasm_item(disasm, i);
        bool is_code = item->kind == DISASM_INSTRUCTION;
        if (is_code && item->instruction.flags & INSTRUCTION_NOP)
            continue;
        if (is_code && may_be_cut_off && !item->label && item->instruction.flow != FLOW_TRAP)
            pins_add(pins, PIN_ENTRY, item->instruction.address, 0, "handler or other entry");
        may_be_cut_off = !is_code || !instruction_falls_through(&item->instruction) ||
                         (item->instruction.flow == FLOW_CALL && i + 1 < disasm->items->len &&
                          disasm_item(disasm, i + 1)->instruction.flags & INSTRUCTION_NOP &&
                          pins->keeps_callee_saved);
    }
}

static void pin_what_all_code_needs(struct pins *pins, const struct target *target)
{
    AUTO(disasm) disasm = pins_disassemble(pins);
    pins->knows_entries |= !has_hidden_cases(disasm) || pin_tables(pins, disasm, target);
    for (uint32_t i = 0; i < disasm->items->len; i++)
        pin_item(pins, disasm, disasm_item(disasm, i));
    pin_unreached(pins, disasm);
}

/* A compiler puts a function's unlikely blocks in a function of their own, which jumps back. */
static void pin_returns_from(struct pins *pins, const struct mapping *mapping, uint64_t address)
{
    struct code *part = elf_names_function(mapping->elf, address - mapping->bias);
    code_complete(part, elf_image_memory(mapping->elf));
    size_t size = 0;
    const uint8_t *bytes = part->bytes ? g_bytes_get_data(part->bytes, &size) : NULL;
    const struct instruction_set *set = pins->arch->instruction_set;
    struct instruction step;
    for (size_t at = 0; at < size; at += step.length) {
        if (!set->decode(bytes + at, size - at, part->address + mapping->bias + at, &step))
            step = (struct instruction){.length = set->alignment};
        const struct instruction_operand *target = instruction_operand(&step, OPERAND_TARGET);
        if (target && target->value != pins->address)
            pins_add(pins, PIN_ENTRY, target->value, 0, "entry from its cold part");
    }
}

static void pin_native(struct pins *pins, const struct runtime_process *process)
{
    const struct mapping *mapping = address_space_mapping(&process->space, pins->address);
    pins->keeps_callee_saved = true;
    if (!mapping || !mapping->elf)
        return;
    if (elf_section_named(mapping->elf->elf, ".gopclntab", NULL))
        pins_refuse(pins, "Go's runtime has a table entry for every instruction");
    AUTO(disasm) disasm = pins_disassemble(pins);
    for (uint32_t i = 0; i < disasm->items->len; i++) {
        const struct instruction *step = &disasm_item(disasm, i)->instruction;
        const struct instruction_operand *target = instruction_operand(step, OPERAND_TARGET);
        if (target && step->flow != FLOW_CALL && target->value - pins->address >= disasm->size &&
            address_space_mapping(&process->space, target->value) == mapping)
            pin_returns_from(pins, mapping, target->value);
    }
}

static void ask_adapters(struct pins *pins, const struct runtime_process *process,
                         const struct code *code)
{
    for (size_t i = 0; runtime_adapters[i]; i++) {
        void *state = process->state->adapters[i];
        if (state && runtime_adapters[i]->find_pins &&
            runtime_adapters[i]->find_pins(state, code, pins))
            return;
    }
    pins_refuse(pins, "%s does not tell which instructions it depends on",
                code->module ?: "its runtime");
}

static void read_notes(struct pins *pins, const struct code *code, bool are_all_we_have)
{
    for (size_t i = 0; code->notes && i < code->notes->len; i++) {
        const struct code_note *note = &g_array_index(code->notes, struct code_note, i);
        if (note->kind == NOTE_PINNED && are_all_we_have)
            pins_add(pins, PIN_FIXED, pins->address + note->offset, MAX(note->size, 1), note->text);
        else if (note->kind == NOTE_DATA || note->kind == NOTE_LABEL)
            pins_add(pins, note->kind == NOTE_DATA ? PIN_DATA : PIN_ENTRY,
                     pins->address + note->offset, note->size, note->text);
    }
}

static int compare_pins(const void *a, const void *b)
{
    const struct pin *left = a, *right = b;
    return COMPARE(left->offset, right->offset);
}

struct pins *pins_find(struct runtime_process *process, const struct arch *arch,
                       const struct code *code, GBytes *bytes)
{
    struct pins *pins = g_new(struct pins, 1);
    *pins = (struct pins){
        .arch = arch,
        .address = code->address,
        .bytes = g_bytes_ref(bytes),
        .list = g_array_new(false, false, sizeof(struct pin)),
        .strings = g_string_chunk_new(256),
    };
    read_notes(pins, code, !process);
    if (process && code->kind == CODE_NATIVE)
        pin_native(pins, process);
    else if (process)
        ask_adapters(pins, process, code);
    pin_what_all_code_needs(pins, process ? &process->target : NULL);
    /* The sort is stable, so an adapter's reason comes before ours. */
    g_array_sort(pins->list, compare_pins);
    return pins;
}

void pins_destroy(struct pins *pins)
{
    g_bytes_unref(pins->bytes);
    g_array_unref(pins->list);
    g_string_chunk_free(pins->strings);
    g_free(pins);
}
