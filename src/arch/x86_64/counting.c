/*
 * Bits 12 to 35 of the thread pointer number a thread's lane. Two threads would share one only if
 * their pointers lay a multiple of 64 GiB apart, to the page.
 */
#include "arch/counting.h"

#include "arch/x86_64/decode.h"
#include "arch/x86_64/x86_64.h"

enum {
    RED_ZONE = 128,
    LANE_SHIFT = 15, /* from a lane's number times 16 to its offset */
    REX = 0x40,
    REX_WIDE = 0x48,
};
G_STATIC_ASSERT(16 << LANE_SHIFT == COUNTER_LANE_SIZE);

#define PUT(probe, ...) \
    counter_probe_append(probe, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))
#define PUT_NUMBER(probe, type, value) counter_probe_append(probe, &(type){value}, sizeof(type))

/* As instructions number it. */
static unsigned encoding_of(unsigned dwarf_number)
{
    ZydisRegister name = ZYDIS_REGISTER_RAX;
    while (x86_64_register_number(name) != dwarf_number)
        name++;
    return name - ZYDIS_REGISTER_RAX;
}

static void put_increment(struct counter_probe *probe, struct counter_place place, unsigned work)
{
    uint8_t high = work >> 3, low = work & 7;
    if (place.has_lanes) {
        PUT(probe, 0x64, REX | high << 2, 0x8b, 0x04 | low << 3, 0x25, 1, 0, 0, 0); /* mov, fs:1 */
        PUT(probe, REX | high, 0x81, 0xe0 | low, 0xf0, 0xff, 0xff, 0x0f);           /* and */
        PUT(probe, REX | high, 0x81, 0xc0 | low);                                   /* add */
        PUT_NUMBER(probe, uint32_t, place.table >> LANE_SHIFT);
        PUT(probe, REX_WIDE | high, 0xc1, 0xe0 | low, LANE_SHIFT); /* shl */
    } else {
        PUT(probe, REX_WIDE | high, 0xb8 | low); /* movabs */
        PUT_NUMBER(probe, uint64_t, place.table);
        PUT(probe, 0xf0); /* lock */
    }
    PUT(probe, REX_WIDE | high, 0xff, 0x84, 0x20 | low); /* inc qword ptr [work+offset] */
    PUT_NUMBER(probe, uint32_t, place.offset);
}

static struct counter_probe make_probe(struct counter_place place, struct scratch_state scratch)
{
    struct counter_probe probe = {0};
    if (scratch.registers && scratch.has_flags) {
        put_increment(&probe, place, encoding_of(__builtin_ctz(scratch.registers)));
        return probe;
    }
    PUT(&probe, 0x48, 0x8d, 0x64, 0x24, 0x80); /* lea rsp, [rsp-128] */
    counter_probe_shift(&probe, RED_ZONE);
    if (!scratch.has_flags) {
        PUT(&probe, 0x9c); /* pushf */
        counter_probe_shift(&probe, 8);
    }
    PUT(&probe, 0x50); /* push rax */
    counter_probe_shift(&probe, 8);
    put_increment(&probe, place, encoding_of(X86_64_RAX));
    PUT(&probe, 0x58); /* pop rax */
    counter_probe_shift(&probe, -8);
    if (!scratch.has_flags) {
        PUT(&probe, 0x9d); /* popf */
        counter_probe_shift(&probe, -8);
    }
    PUT(&probe, 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0); /* lea rsp, [rsp+128] */
    return probe;
}

static uint32_t bit_of(ZydisRegister name)
{
    unsigned number =
        x86_64_register_number(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name));
    return number == NO_REGISTER ? 0 : 1U << number;
}

static void find_uses(const uint8_t *bytes, size_t size, uint32_t *read, uint32_t *replaced)
{
    struct x86_64_decoded decoded;
    if (!x86_64_decode_fully(bytes, size, &decoded) ||
        decoded.instruction.meta.category == ZYDIS_CATEGORY_SYSCALL ||
        decoded.instruction.meta.category == ZYDIS_CATEGORY_INTERRUPT)
        return;
    /* Given zero, these leave their destination as it was. */
    bool may_keep = decoded.instruction.mnemonic == ZYDIS_MNEMONIC_BSF ||
                    decoded.instruction.mnemonic == ZYDIS_MNEMONIC_BSR;
    *read = 0;
    for (size_t i = 0; i < decoded.instruction.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded.operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            *read |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
            continue;
        bool replaces = operand->actions == ZYDIS_OPERAND_ACTION_WRITE && operand->size >= 32 &&
                        operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT && !may_keep;
        *(replaces ? replaced : read) |= bit_of(operand->reg.value);
    }
}

const struct arch_counting x86_64_counting = {
    .lanes_size = (uint64_t)COUNTER_LANE_SIZE << 24,
    /* Above where V8 scatters its pages, and below where Linux puts a program. */
    .lanes_address = UINT64_C(1) << 46,
    .thread_pointer_word = 21,
    .make_probe = make_probe,
    .find_uses = find_uses,
};
