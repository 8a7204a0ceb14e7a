/* x86-64 instructions, from Zydis's terms to ours. */
#include "arch/x86_64/decode.h"

#include "arch/x86_64/x86_64.h"

#define ARITHMETIC_FLAGS \
    (ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | \
     ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF)

bool x86_64_decode_fully(const uint8_t *bytes, size_t size, struct x86_64_decoded *decoded)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* Zydis accepts the Xeon Phi's encodings, which no processor that runs Linux programs has. */
    return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded->instruction,
                                               decoded->operands)) &&
           decoded->instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_MVEX;
}

unsigned x86_64_register_number(ZydisRegister name)
{
    static const uint8_t first_eight[] = {X86_64_RAX, X86_64_RCX, X86_64_RDX, X86_64_RBX,
                                          X86_64_RSP, X86_64_RBP, X86_64_RSI, X86_64_RDI};
    if (name < ZYDIS_REGISTER_RAX || name > ZYDIS_REGISTER_R15)
        return NO_REGISTER;
    unsigned index = name - ZYDIS_REGISTER_RAX;
    return index < 8 ? first_eight[index] : index;
}

uint32_t x86_64_written_registers(const struct x86_64_decoded *decoded)
{
    uint32_t written = 0;
    for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        unsigned number = x86_64_register_number(
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
        if (number != NO_REGISTER)
            written |= 1U << number;
    }
    return written;
}

static enum instruction_flow flow_of(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
        return FLOW_TRAP;
    case ZYDIS_MNEMONIC_XABORT: /* Zydis counts these as branches, but they have no target */
    case ZYDIS_MNEMONIC_XEND:
        return FLOW_NEXT;
    default:
        break;
    }
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return FLOW_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_SYSRET:
        return FLOW_RETURN;
    default:
        return FLOW_NEXT;
    }
}

static bool is_unlikely(const ZydisDecodedInstruction *instruction, const uint8_t *bytes)
{
    bool is_zeros = instruction->length == 2 && bytes[0] == 0 && bytes[1] == 0;
    bool is_privileged = (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) &&
                         instruction->mnemonic != ZYDIS_MNEMONIC_HLT;
    return is_zeros || is_privileged || instruction->meta.category == ZYDIS_CATEGORY_IO ||
           instruction->meta.category == ZYDIS_CATEGORY_IOSTRINGOP ||
           instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
           instruction->mnemonic == ZYDIS_MNEMONIC_CLI ||
           instruction->mnemonic == ZYDIS_MNEMONIC_STI ||
           instruction->mnemonic == ZYDIS_MNEMONIC_INT1 ||
           instruction->mnemonic == ZYDIS_MNEMONIC_IRETD;
}

static uint16_t flags_effect(const struct x86_64_decoded *decoded)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const ZydisAccessedFlags *access = instruction->cpu_flags;
    if (!access)
        return 0;
    uint32_t changed =
        (access->modified | access->set_0 | access->set_1 | access->undefined) & ARITHMETIC_FLAGS;
    /* A shift by zero, or a string comparison repeated zero times, leaves the flags alone. */
    bool may_keep = instruction->meta.category == ZYDIS_CATEGORY_SHIFT ||
                    instruction->meta.category == ZYDIS_CATEGORY_ROTATE ||
                    instruction->meta.category == ZYDIS_CATEGORY_STRINGOP ||
                    instruction->meta.category == ZYDIS_CATEGORY_SYSCALL ||
                    instruction->meta.category == ZYDIS_CATEGORY_INTERRUPT;
    return (access->tested & ARITHMETIC_FLAGS ? INSTRUCTION_READS_FLAGS : 0) |
           (changed ? INSTRUCTION_CHANGES_FLAGS : 0) |
           (changed == ARITHMETIC_FLAGS && !may_keep ? INSTRUCTION_KILLS_FLAGS : 0);
}

static uint16_t memory_effect(const struct x86_64_decoded *decoded)
{
    uint16_t flags = 0;
    for (size_t i = 0; i < decoded->instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
            operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
            continue;
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
            flags |= INSTRUCTION_READS_MEMORY;
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            flags |= INSTRUCTION_WRITES_MEMORY;
    }
    return flags;
}

static uint16_t flags_of(const struct x86_64_decoded *decoded, const uint8_t *bytes)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    if (instruction->mnemonic == ZYDIS_MNEMONIC_NOP)
        return INSTRUCTION_NOP;
    return flags_effect(decoded) | memory_effect(decoded) |
           (instruction->mnemonic == ZYDIS_MNEMONIC_ENDBR64 ? INSTRUCTION_LANDING : 0) |
           (instruction->meta.category == ZYDIS_CATEGORY_SYSCALL ? INSTRUCTION_SYSTEM_CALL : 0) |
           (is_unlikely(instruction, bytes) ? INSTRUCTION_UNLIKELY : 0);
}

static struct instruction_operand from_memory(const ZydisDecodedInstruction *instruction,
                                              const ZydisDecodedOperand *operand, uint64_t address)
{
    struct instruction_operand result = {
        .value = operand->mem.disp.value,
        .kind = OPERAND_DISPLACEMENT,
        .is_relative =
            operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP,
        .offset = instruction->raw.disp.offset,
        .size = instruction->raw.disp.size / 8,
    };
    bool is_thread_local =
        operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS;
    bool is_absolute = !operand->mem.base && !operand->mem.index && !is_thread_local;
    if (!result.is_relative && !is_absolute)
        return result;

    ZydisCalcAbsoluteAddress(instruction, operand, address, &result.value);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN || instruction->mnemonic == ZYDIS_MNEMONIC_NOP) {
        result.kind = OPERAND_ADDRESS;
        return result;
    }
    result.kind = OPERAND_MEMORY;
    result.access_size = operand->size / 8 <= UINT8_MAX ? operand->size / 8 : 0;
    result.is_float =
        operand->element_count == 1 && (operand->element_type == ZYDIS_ELEMENT_TYPE_FLOAT32 ||
                                        operand->element_type == ZYDIS_ELEMENT_TYPE_FLOAT64);
    return result;
}

static struct instruction_operand from_immediate(const ZydisDecodedInstruction *instruction,
                                                 const ZydisDecodedOperand *operand,
                                                 const struct ZydisDecodedInstructionRawImm_ *field,
                                                 uint64_t address)
{
    struct instruction_operand result = {
        .value = operand->imm.value.u,
        .kind = operand->imm.is_relative ? OPERAND_TARGET : OPERAND_IMMEDIATE,
        .is_relative = operand->imm.is_relative,
        .offset = field->offset,
        .size = field->size / 8,
    };
    if (result.is_relative)
        ZydisCalcAbsoluteAddress(instruction, operand, address, &result.value);
    else if (instruction->operand_width == 32)
        result.value = (uint32_t)result.value;
    return result;
}

static void add_operands(const struct x86_64_decoded *decoded, struct instruction *result)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    size_t immediates = 0;
    for (size_t i = 0; i < instruction->operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && instruction->raw.disp.size)
            result->operands[result->operand_count++] =
                from_memory(instruction, operand, result->address);
        else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                 operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
            result->operands[result->operand_count++] = from_immediate(
                instruction, operand, &instruction->raw.imm[immediates++], result->address);
    }
}

static bool decode(const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction)
{
    struct x86_64_decoded decoded;
    if (!x86_64_decode_fully(bytes, size, &decoded))
        return false;
    *instruction = (struct instruction){
        .address = address,
        .length = decoded.instruction.length,
        .flow = flow_of(&decoded.instruction),
        .flags = flags_of(&decoded, bytes),
    };
    add_operands(&decoded, instruction);
    return true;
}

const struct instruction_set x86_64_instruction_set = {
    .alignment = 1,
    .comment = "#",
    .decode = decode,
    .skip_local = x86_64_skip_local,
    .format = x86_64_format,
};
