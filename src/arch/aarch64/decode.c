/*
 * A64 instructions in our terms. Flow and addresses are read from the encoding, whose classes are
 * fixed, so they are right for extensions that are newer than any disassembler here.
 */
#include "arch/aarch64/decode.h"

/* Compilers put other work between the parts of an address. */
enum {
    PARTNER_REACH = 12
};

static struct instruction_operand *add_operand(struct instruction *instruction,
                                               enum operand_kind kind, uint64_t value)
{
    struct instruction_operand *operand = &instruction->operands[instruction->operand_count++];
    *operand = (struct instruction_operand){value, kind, .size = A64_SIZE,
                                            .is_relative = kind != OPERAND_IMMEDIATE};
    return operand;
}

static void branch(struct instruction *instruction, enum instruction_flow flow, int64_t words)
{
    instruction->flow = flow;
    add_operand(instruction, OPERAND_TARGET, instruction->address + words * A64_SIZE);
}

static void decode_register_branch(uint32_t word, struct instruction *instruction)
{
    static const enum instruction_flow flows[] = {FLOW_JUMP, FLOW_CALL, FLOW_RETURN};
    unsigned operation = a64_bits(word, 21, 3);
    bool is_for_programs = operation < G_N_ELEMENTS(flows) && a64_bits(word, 12, 9) == 0x1f0;
    instruction->flow = is_for_programs ? flows[operation] : FLOW_TRAP;
    instruction->flags = is_for_programs ? 0 : INSTRUCTION_UNLIKELY;
}

static uint16_t system_flags(uint32_t word)
{
    if (word == A64_NOP)
        return INSTRUCTION_NOP;
    if (a64_is_landing(word))
        return INSTRUCTION_LANDING;
    if (a64_is(word, 0xffffffe0, 0xd53b4200)) /* mrs from nzcv */
        return INSTRUCTION_READS_FLAGS;
    if (a64_is(word, 0xffffffe0, 0xd51b4200))
        return INSTRUCTION_CHANGES_FLAGS | INSTRUCTION_KILLS_FLAGS;
    if (a64_is(word, 0xffffff9f, 0xd500401f)) /* cfinv and its kin */
        return INSTRUCTION_READS_FLAGS | INSTRUCTION_CHANGES_FLAGS;
    return a64_is(word, 0xfffff0ff, 0xd503305f) ? INSTRUCTION_ENDS_EXCLUSIVE : 0; /* clrex */
}

static bool decode_control(uint32_t word, struct instruction *instruction)
{
    if (a64_is(word, 0x7c000000, 0x14000000)) {
        branch(instruction, word >> 31 ? FLOW_CALL : FLOW_JUMP, a64_signed_bits(word, 0, 26));
    } else if (a64_is(word, 0xff000000, 0x54000000)) {
        bool is_always = a64_bits(word, 1, 3) == 7;
        branch(instruction, is_always ? FLOW_JUMP : FLOW_BRANCH, a64_signed_bits(word, 5, 19));
        instruction->flags = INSTRUCTION_READS_FLAGS;
    } else if (a64_is(word, 0x7c000000, 0x34000000)) { /* cbz and tbz */
        branch(instruction, FLOW_BRANCH, a64_signed_bits(word, 5, a64_bits(word, 25, 1) ? 14 : 19));
    } else if (a64_is(word, 0xfe000000, 0xd6000000)) {
        decode_register_branch(word, instruction);
    } else if (a64_is(word, 0xffe0001f, A64_SVC)) {
        instruction->flags = INSTRUCTION_SYSTEM_CALL;
    } else if (a64_is(word, 0xff000000, 0xd4000000)) {
        instruction->flow = FLOW_TRAP;
    } else if (a64_is(word, 0xffc00000, 0xd5000000)) {
        instruction->flags = system_flags(word);
    } else {
        return false;
    }
    return true;
}

static void decode_literal(uint32_t word, struct instruction *instruction)
{
    unsigned width = a64_bits(word, 30, 2);
    bool is_vector = a64_bits(word, 26, 1), is_prefetch = width == 3;
    uint64_t address = instruction->address + a64_signed_bits(word, 5, 19) * A64_SIZE;
    struct instruction_operand *operand =
        add_operand(instruction, is_prefetch ? OPERAND_ADDRESS : OPERAND_MEMORY, address);
    if (is_prefetch)
        return;
    operand->access_size = 4 << (is_vector ? width : width & 1);
    operand->is_float = is_vector && width < 2;
    instruction->flags = INSTRUCTION_READS_MEMORY;
}

static uint16_t memory_flags(uint32_t word)
{
    const uint16_t both = INSTRUCTION_READS_MEMORY | INSTRUCTION_WRITES_MEMORY;
    bool is_load = a64_bits(word, 22, 1);
    if (a64_is(word, 0x3fa00000, 0x08a00000) || a64_is(word, 0xbfa00000, 0x08200000) || /* cas */
        a64_is(word, 0x3f200c00, 0x38200000))
        return both;
    if (a64_is(word, 0x3f800000, 0x08000000))
        return is_load ? INSTRUCTION_READS_MEMORY | INSTRUCTION_BEGINS_EXCLUSIVE
                       : INSTRUCTION_WRITES_MEMORY | INSTRUCTION_ENDS_EXCLUSIVE;
    if (a64_is(word, 0x3b200c00, 0x19000400)) /* the steps of memcpy and memset */
        return both | INSTRUCTION_READS_FLAGS | INSTRUCTION_CHANGES_FLAGS;
    bool extends_sign = a64_is(word, 0x1c800000, 0x18800000);
    return is_load || extends_sign ? INSTRUCTION_READS_MEMORY : INSTRUCTION_WRITES_MEMORY;
}

static uint16_t arithmetic_flags(uint32_t word)
{
    const uint16_t sets = INSTRUCTION_CHANGES_FLAGS | INSTRUCTION_KILLS_FLAGS;
    if (a64_is(word, 0x3f800000, 0x31000000) || a64_is(word, 0x3f000000, 0x2b000000) || /* adds */
        a64_is(word, 0x7f800000, 0x72000000) || a64_is(word, 0x7f000000, 0x6a000000) || /* ands */
        a64_is(word, 0xff203c00, 0x1e202000))                                           /* fcmp */
        return sets;
    if (a64_is(word, 0x3fe00000, 0x3a400000) || a64_is(word, 0xff200c00, 0x1e200400)) /* ccmp */
        return INSTRUCTION_READS_FLAGS | sets;
    if (a64_is(word, 0x1fe00000, 0x1a000000)) /* adc, and those that set single flags */
        return INSTRUCTION_READS_FLAGS | (a64_bits(word, 29, 1) ? INSTRUCTION_CHANGES_FLAGS : 0);
    if (a64_is(word, 0x1fe00000, 0x1a800000) || a64_is(word, 0xff200c00, 0x1e200c00)) /* csel */
        return INSTRUCTION_READS_FLAGS;
    return 0;
}

/* SVE is too large to tell apart here, so this errs towards having an effect. */
static uint16_t scalable_flags(uint32_t word)
{
    if (word >> 31)
        return a64_bits(word, 29, 2) == 3 ? INSTRUCTION_WRITES_MEMORY : INSTRUCTION_READS_MEMORY;
    return a64_bits(word, 29, 1) ? INSTRUCTION_READS_FLAGS | INSTRUCTION_CHANGES_FLAGS : 0;
}

/* The words after an instruction, up to the first that leaves the straight path for good. */
static size_t count_followers(const uint8_t *bytes, size_t size)
{
    size_t count = 0;
    for (; count < PARTNER_REACH && (count + 2) * A64_SIZE <= size; count++) {
        uint32_t word = a64_word(bytes + (count + 1) * A64_SIZE);
        if (a64_is(word, 0x7c000000, 0x14000000) || a64_is(word, 0xfe000000, 0xd6000000))
            break;
    }
    return count;
}

/* Finds the add, load or store that supplies the low bits to an adrp. */
static void join_page(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
    unsigned holder = a64_rd(a64_word(bytes));
    uint64_t page = instruction->operands[0].value;
    for (size_t i = 1, count = count_followers(bytes, size); i <= count; i++) {
        uint32_t word = a64_word(bytes + i * A64_SIZE);
        struct a64_access access;
        int64_t amount;
        if (a64_rn(word) == holder && a64_is_sum(word, &amount)) {
            add_operand(instruction, OPERAND_ADDRESS, page + amount)->is_joint = true;
            return;
        }
        if (a64_decode_access(word, &access) && access.base == holder) {
            struct instruction_operand *operand =
                add_operand(instruction, OPERAND_MEMORY, page + access.offset);
            operand->is_joint = true;
            operand->access_size = access.size * access.count;
            operand->is_float =
                access.is_vector && access.count == 1 && (access.size == 4 || access.size == 8);
            return;
        }
        if (a64_written_registers(word) >> holder & 1)
            return;
    }
}

/* A movz or movn, with the movk that follow it. */
static void join_constant(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
    uint32_t first = a64_word(bytes);
    uint64_t value = (uint64_t)a64_bits(first, 5, 16) << 16 * a64_bits(first, 21, 2);
    struct instruction_operand *operand =
        add_operand(instruction, OPERAND_IMMEDIATE, a64_bits(first, 30, 1) ? value : ~value);
    if (!(first >> 31))
        operand->value = (uint32_t)operand->value;
    for (size_t i = 1, count = count_followers(bytes, size); i <= count; i++) {
        uint32_t word = a64_word(bytes + i * A64_SIZE);
        if (!(a64_written_registers(word) >> a64_rd(first) & 1))
            continue;
        if (!a64_is(word, 0x7f800000, 0x72800000))
            return;
        unsigned shift = 16 * a64_bits(word, 21, 2);
        operand->value &= ~(UINT64_C(0xffff) << shift);
        operand->value |= (uint64_t)a64_bits(word, 5, 16) << shift;
        operand->is_joint = true;
    }
}

static bool decode(const uint8_t *bytes, size_t size, uint64_t address,
                   struct instruction *instruction)
{
    if (size < A64_SIZE)
        return false;
    uint32_t word = a64_word(bytes);
    *instruction = (struct instruction){.address = address, .length = A64_SIZE};
    if (word >> 16 == 0) { /* udf */
        instruction->flow = FLOW_TRAP;
        instruction->flags = INSTRUCTION_UNLIKELY;
    } else if (a64_is(word, 0x1c000000, 0x14000000)) {
        return decode_control(word, instruction);
    } else if (a64_is(word, 0x3b000000, 0x18000000)) {
        decode_literal(word, instruction);
    } else if (a64_is(word, 0x0a000000, 0x08000000)) {
        instruction->flags = memory_flags(word);
    } else if (a64_is(word, 0x1e000000, 0x04000000) || a64_is(word, 0x9e000000, 0x80000000)) {
        instruction->flags = scalable_flags(word);
    } else if (a64_is(word, 0x18000000, 0)) {
        return false;
    } else if (a64_is(word, 0x1f000000, 0x10000000)) {
        add_operand(instruction, a64_is_adrp(word) ? OPERAND_PAGE : OPERAND_ADDRESS,
                    a64_relative_address(word, address));
        if (a64_is_adrp(word))
            join_page(bytes, size, instruction);
    } else if (a64_is(word, 0x3f800000, 0x12800000)) {
        join_constant(bytes, size, instruction);
    } else {
        instruction->flags = arithmetic_flags(word);
    }
    return true;
}

const struct instruction_set aarch64_instruction_set = {
    .alignment = A64_SIZE,
    .comment = "//",
    .decode = decode,
    .format = aarch64_format,
    .format_rare = aarch64_format_rare,
};
