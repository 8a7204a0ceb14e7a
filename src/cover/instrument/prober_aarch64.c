/* Probes borrow registers on the stack, which has no red zone, and share one lane. */
#include "cover/instrument/prober.h"

#include "arch/aarch64/encoding.h"
#include "cover/instrument/probe_layout.h"

#define INSERT(assembly, ...) \
    assembly_insert(assembly, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

enum {
    X16 = 16,
    X17 = 17,
    PAIR = 16,
    LONGEST_LOOK_BACK = 256 * A64_SIZE,
    MOST_CASES = 4096,
};

static void refer(struct assembly *assembly, uint32_t word, enum operand_kind kind,
                  struct referent referent)
{
    struct instruction_operand operand = {.kind = kind, .is_relative = true, .size = A64_SIZE};
    assembly_insert_referring(assembly, (struct movable){(uint8_t *)&word, A64_SIZE, &operand},
                              referent);
}

static void take_address(struct assembly *assembly, unsigned to, struct referent referent)
{
    refer(assembly, 0x10000000 | to, OPERAND_ADDRESS, referent); /* adr */
}

static void borrow_registers(struct assembly *assembly)
{
    INSERT(assembly, 0xa9bf47f0); /* stp x16, x17, [sp, #-16]! */
    assembly_shift_stack(assembly, PAIR);
}

static void return_registers(struct assembly *assembly)
{
    INSERT(assembly, 0xa8c147f0); /* ldp x16, x17, [sp], #16 */
    assembly_shift_stack(assembly, 0);
}

static void mark(struct assembly *assembly, struct referent byte)
{
    borrow_registers(assembly);
    take_address(assembly, X16, byte);
    INSERT(assembly, 0x52800031, /* mov w17, #1 */
           0x39000211);          /* strb w17, [x16] */
    return_registers(assembly);
}

static void count(struct assembly *assembly, struct referent counter,
                  G_GNUC_UNUSED bool are_flags_live)
{
    borrow_registers(assembly);
    take_address(assembly, X16, counter);
    INSERT(assembly, 0xf81f0fef); /* str x15, [sp, #-16]! */
    assembly_shift_stack(assembly, 2 * PAIR);
    INSERT(assembly, 0xc85f7e11, /* 1: ldxr x17, [x16] */
           0x91000631,           /* add x17, x17, #1 */
           0xc80f7e11,           /* stxr w15, x17, [x16] */
           0x35ffffaf,           /* cbnz w15, 1b */
           0xf84107ef);          /* ldr x15, [sp], #16 */
    assembly_shift_stack(assembly, PAIR);
    return_registers(assembly);
}

static void check_lane(struct assembly *assembly, struct referent lane, struct referent stranger)
{
    lane.offset += offsetof(struct probe_lane, is_attached);
    borrow_registers(assembly);
    take_address(assembly, X16, lane);
    INSERT(assembly, 0x08dffe10, /* ldarb w16, [x16] */
           0x7100021f);          /* cmp w16, #0 */
    return_registers(assembly);
    refer(assembly, 0x54000000, OPERAND_TARGET, stranger); /* b.eq */
}

static void call_probe_code(struct assembly *assembly, struct referent way)
{
    INSERT(assembly, 0xf81f0ffe); /* str x30, [sp, #-16]! */
    assembly_shift_stack(assembly, PAIR);
    assembly_call(assembly, way);
    INSERT(assembly, 0xf84107fe); /* ldr x30, [sp], #16 */
    assembly_shift_stack(assembly, 0);
}

static void check_binding(struct assembly *assembly, uint64_t slot, uint64_t function,
                          uint64_t stub)
{
    take_address(assembly, X16, AT_ADDRESS(slot));
    take_address(assembly, X17, AT_ADDRESS(function));
    INSERT(assembly, 0xf9400210,                                   /* ldr x16, [x16] */
           0xeb11021f);                                            /* cmp x16, x17 */
    refer(assembly, 0x54000001, OPERAND_TARGET, AT_ADDRESS(stub)); /* b.ne */
}

/* What a register holds on the way to a switch: an address, an entry, or the two added up. */
struct value {
    uint64_t address, table;
    uint64_t limit; /* of the index that it is, or was loaded by; 0: not known */
    uint8_t entry_size, scale;
    bool is_signed, is_sum;
};

static struct value result_of(const struct value *values, uint32_t word, uint64_t address)
{
    struct value first = values[a64_rn(word)], second = values[a64_rm(word)];
    int64_t amount;
    if (a64_is(word, 0x1f000000, 0x10000000))
        return (struct value){.address = a64_relative_address(word, address)};
    if (a64_is_sum(word, &amount) && first.address)
        return (struct value){.address = first.address + amount};
    if (a64_is(word, 0x7fe0ffe0, 0x2a0003e0)) /* mov */
        return second;
    if (a64_is(word, 0x3f200c00, 0x38200800) && a64_bits(word, 30, 2) < 3) /* a load by an index */
        return (struct value){.table = first.address,
                              .limit = second.limit,
                              .entry_size = 1 << a64_bits(word, 30, 2),
                              .is_signed = a64_bits(word, 23, 1)};
    if (!a64_is(word, 0xff000000, 0x8b000000)) /* add of two registers */
        return (struct value){0};
    bool extends = a64_bits(word, 21, 1);
    second.is_signed |= extends && a64_bits(word, 15, 1);
    second.scale = a64_bits(word, 10, 3);
    second.address = first.address;
    second.is_sum = true;
    return second;
}

/* It reads straight through branches. What that gets wrong leaves cases that nothing leads to. */
static struct value find_destination(const uint8_t *code, size_t size, uint64_t address)
{
    struct value values[32] = {0};
    for (size_t at = size - MIN(size, LONGEST_LOOK_BACK); at + A64_SIZE < size; at += A64_SIZE) {
        uint32_t word = a64_word(code + at);
        if (a64_is(word, 0x7fc0001f, 0x7100001f)) /* cmp with a constant */
            values[a64_rn(word)].limit = a64_bits(word, 10, 12) + 1;
        struct value result = result_of(values, word, address + at);
        for (uint32_t written = a64_written_registers(word); written; written &= written - 1)
            values[__builtin_ctz(written)] = result;
    }
    return values[a64_rn(a64_word(code + size - A64_SIZE))];
}

static bool list_cases(struct memory memory, const uint8_t *code, size_t size, uint64_t address,
                       GArray *cases, uint64_t *table)
{
    struct value jump = find_destination(code, size, address);
    *table = jump.table;
    if (!jump.is_sum)
        return true;
    if (!jump.table || !jump.address || !jump.limit)
        return false;
    for (uint64_t i = 0; i < MIN(jump.limit, MOST_CASES); i++) {
        uint64_t entry = 0, sign = (uint64_t)jump.is_signed << (8 * jump.entry_size - 1);
        memory_read(memory, jump.table + i * jump.entry_size, &entry, jump.entry_size);
        uint64_t destination = jump.address + (((entry ^ sign) - sign) << jump.scale);
        g_array_append_val(cases, destination);
    }
    return true;
}

const struct prober aarch64_prober = {
    .segment_alignment = 65536,
    .fork_calls = {220, 435, 435},
    .landing = {0xdf, 0x24, 0x03, 0xd5}, /* bti jc */
    .list_cases = list_cases,
    .mark = mark,
    .count = count,
    .check_lane = check_lane,
    .call_probe_code = call_probe_code,
    .check_binding = check_binding,
};
