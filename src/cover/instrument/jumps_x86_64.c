/*
 * A switch is `jmp [table + index*8]` at a fixed address, and otherwise
 *
 *     lea base, [rip+table];  movsxd entry, [base + index*4];  add entry, base;  jmp entry
 */
#include "cover/instrument/jumps_x86_64.h"

#include "arch/x86_64/decode.h"

enum {
    GENERAL_REGISTERS = 16,
    MODE_BITS = 0xc0,
    MODE_LONG_DISPLACEMENT = 0x80,
};

/* What is known of a register's value. */
struct value {
    bool is_sum;
    uint64_t address;     /* that it is, or that is a term of it; or 0 */
    uint64_t load, table; /* of the entry that it is, or is the destination for; or 0 */
};

/* NULL unless it is a part of a general register. */
static struct value *value_in(struct value *values, ZydisRegister name)
{
    name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    bool is_general = name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15;
    return is_general ? &values[name - ZYDIS_REGISTER_RAX] : NULL;
}

static struct value value_of(struct value *values, ZydisRegister name)
{
    const struct value *value = value_in(values, name);
    return value ? *value : (struct value){0};
}

static ZydisRegister register_of(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? operand->reg.value : ZYDIS_REGISTER_NONE;
}

static bool is_indexed(const ZydisDecodedOperand *operand, uint8_t scale)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.scale == scale &&
           operand->mem.segment != ZYDIS_REGISTER_FS && operand->mem.index != ZYDIS_REGISTER_NONE;
}

static struct value sum_of(struct value one, struct value other)
{
    return (struct value){true, .address = one.address ?: other.address};
}

static struct value add(struct value one, struct value other)
{
    struct value sum = sum_of(one, other), entry = one.load ? one : other;
    if (!one.is_sum && !other.is_sum && entry.table == sum.address)
        sum.load = entry.load;
    return sum;
}

static struct value result_of(struct value *values, const struct x86_64_decoded *decoded,
                              uint64_t address)
{
    const ZydisDecodedOperand *from = &decoded->operands[1];
    struct value old = value_of(values, register_of(&decoded->operands[0]));
    struct value source = value_of(values, register_of(from));
    bool has_base = from->type == ZYDIS_OPERAND_TYPE_MEMORY;
    struct value base = value_of(values, has_base ? from->mem.base : ZYDIS_REGISTER_NONE);
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_LEA:
        if (from->mem.base == ZYDIS_REGISTER_RIP)
            return (struct value){.address =
                                      address + decoded->instruction.length + from->mem.disp.value};
        return sum_of(base, value_of(values, from->mem.index));
    case ZYDIS_MNEMONIC_MOVSXD:
        if (is_indexed(from, 4) && !from->mem.disp.value && base.address && !base.is_sum)
            return (struct value){.load = address, .table = base.address};
        return (struct value){0};
    case ZYDIS_MNEMONIC_ADD:
        return add(old, source);
    case ZYDIS_MNEMONIC_SUB:
        return sum_of(old, source);
    case ZYDIS_MNEMONIC_MOV:
        return (struct value){source.is_sum, .address = source.address};
    default:
        return (struct value){0};
    }
}

/* An entry that anything but its sum has used, or may use after a branch, must keep its value. */
static void forget_used_entries(struct value *values, const struct x86_64_decoded *decoded)
{
    bool is_branch = decoded->instruction.meta.category == ZYDIS_CATEGORY_COND_BR;
    for (size_t i = 0; is_branch && i < GENERAL_REGISTERS; i++)
        values[i].load = 0;
    for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        bool is_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
        struct value *used[] = {
            value_in(values, is_memory ? operand->mem.base : register_of(operand)),
            is_memory ? value_in(values, operand->mem.index) : NULL};
        for (size_t j = 0; j < G_N_ELEMENTS(used); j++)
            if (used[j])
                used[j]->load = 0;
    }
}

static void follow(struct value *values, const struct x86_64_decoded *decoded, uint64_t address)
{
    struct value result = result_of(values, decoded, address);
    forget_used_entries(values, decoded);
    for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
        struct value *written = value_in(values, register_of(&decoded->operands[i]));
        if (written && decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            *written = i == 0 ? result : (struct value){0};
    }
}

struct jump_source x86_64_trace_jump(const uint8_t *code, size_t size, uint64_t address)
{
    struct value values[GENERAL_REGISTERS] = {0};
    struct x86_64_decoded decoded = {0};
    size_t at = 0;
    for (; x86_64_decode_fully(code + at, size - at, &decoded); at += decoded.instruction.length) {
        if (at + decoded.instruction.length < size) {
            follow(values, &decoded, address + at);
            continue;
        }
        const ZydisDecodedOperand *operand = &decoded.operands[0];
        if (is_indexed(operand, 8) && operand->mem.base == ZYDIS_REGISTER_NONE)
            return (struct jump_source){.table = operand->mem.disp.value, .load = address + at};
        struct value value = value_of(values, register_of(operand));
        if (value.is_sum)
            return (struct jump_source){true, value.address, value.load};
    }
    return (struct jump_source){0};
}

/* Both forms end in a SIB byte and their displacement, if they have one. */
void x86_64_redirect_load(struct assembly *assembly, const uint8_t *bytes, size_t length,
                          struct referent displacement)
{
    struct x86_64_decoded decoded;
    x86_64_decode_fully(bytes, length, &decoded);
    const ZydisDecodedInstruction *load = &decoded.instruction;
    struct instruction_operand operand = {
        .kind = OPERAND_DISPLACEMENT, .offset = load->raw.sib.offset + 1, .size = 4};
    uint8_t code[INSTRUCTION_MAX_LENGTH + 4] = {0};
    memcpy(code, bytes, operand.offset);
    if (load->raw.disp.size != 32)
        code[load->raw.modrm.offset] =
            (code[load->raw.modrm.offset] & ~MODE_BITS) | MODE_LONG_DISPLACEMENT;
    assembly_insert_referring(
        assembly, (struct movable){code, operand.offset + operand.size, &operand}, displacement);
}
