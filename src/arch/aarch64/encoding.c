#include "arch/aarch64/encoding.h"

#include "arch/aarch64/aarch64.h"

uint64_t a64_relative_address(uint32_t word, uint64_t address)
{
    int64_t distance = a64_signed_bits(word, 5, 19) * 4 + a64_bits(word, 29, 2);
    return a64_is_adrp(word) ? address - address % A64_PAGE + distance * A64_PAGE
                             : address + distance;
}

bool a64_is_sum(uint32_t word, int64_t *amount)
{
    int64_t magnitude = (int64_t)a64_bits(word, 10, 12) << 12 * a64_bits(word, 22, 1);
    *amount = a64_bits(word, 30, 1) ? -magnitude : magnitude;
    return a64_is(word, 0xbf800000, 0x91000000);
}

/* Both kinds of access number their modes alike. */
enum {
    POST_INDEX = 1,
    PRE_INDEX = 3
};

static void set_distance(struct a64_access *access, unsigned mode, int64_t distance)
{
    access->offset = mode == POST_INDEX ? 0 : distance;
    access->writeback = mode == POST_INDEX || mode == PRE_INDEX ? distance : 0;
}

static bool decode_pair(uint32_t word, struct a64_access *access)
{
    unsigned width = a64_bits(word, 30, 2);
    access->count = 2;
    access->registers[1] = a64_bits(word, 10, 5);
    access->is_load = a64_bits(word, 22, 1);
    access->size = 4 << (access->is_vector ? width : width / 2);
    set_distance(access, a64_bits(word, 23, 2), a64_signed_bits(word, 15, 7) * access->size);
    return width != 3;
}

static bool decode_single(uint32_t word, struct a64_access *access)
{
    unsigned width = a64_bits(word, 30, 2), operation = a64_bits(word, 22, 2);
    bool is_prefetch = !access->is_vector && width == 3 && operation == 2;
    access->count = 1;
    access->is_load = access->is_vector ? operation & 1 : operation != 0;
    access->size = access->is_vector && operation >= 2 ? 16 : 1 << width;
    if (a64_bits(word, 24, 1))
        access->offset = (int64_t)a64_bits(word, 10, 12) * access->size;
    else if (!a64_bits(word, 21, 1))
        set_distance(access, a64_bits(word, 10, 2), a64_signed_bits(word, 12, 9));
    else
        return false;
    return !is_prefetch;
}

bool a64_decode_access(uint32_t word, struct a64_access *access)
{
    *access = (struct a64_access){
        .base = a64_rn(word), .registers = {a64_rd(word)}, .is_vector = a64_bits(word, 26, 1)};
    if (a64_is(word, 0x3a000000, 0x28000000))
        return decode_pair(word, access);
    return a64_is(word, 0x3a000000, 0x38000000) && decode_single(word, access);
}

/* In most places, 31 is the zero register. */
static uint32_t general(unsigned number)
{
    return number == AARCH64_SP ? 0 : 1U << number;
}

static uint32_t written_by_memory_instruction(uint32_t word)
{
    struct a64_access access;
    if (a64_decode_access(word, &access)) {
        uint32_t loaded =
            general(access.registers[0]) | general(access.registers[access.count - 1]);
        return (access.is_load && !access.is_vector ? loaded : 0) |
               (access.writeback ? 1U << access.base : 0);
    }
    if (a64_is(word, 0xbe800000, 0x0c800000)) /* ld1 and its kin, with post-index */
        return 1U << a64_rn(word);
    bool is_store = a64_is(word, 0x3fe00c00, 0x38200800) || a64_is(word, 0x3fe00000, 0x08800000);
    bool is_prefetch = a64_is(word, 0xffc00000, 0xf9800000) || a64_is(word, 0xff000000, 0xd8000000);
    if (a64_bits(word, 26, 1) || is_store || is_prefetch)
        return 0;
    bool is_exclusive = a64_is(word, 0x3f000000, 0x08000000); /* or cas */
    return general(a64_rd(word)) |
           (is_exclusive ? general(a64_rm(word)) | general(a64_bits(word, 10, 5)) : 0);
}

/* fmov, fcvtzs and their kin, umov and smov. */
static bool moves_out_of_vector(uint32_t word)
{
    const unsigned into_vector = 1 << 2 | 1 << 3 | 1 << 7; /* scvtf, ucvtf, and the other fmov */
    bool converts = a64_is(word, 0x7f20fc00, 0x1e200000) || a64_is(word, 0x7f200000, 0x1e000000);
    return converts ? !(into_vector >> a64_bits(word, 16, 3) & 1)
                    : a64_is(word, 0xbfe0ec00, 0x0e002c00);
}

uint32_t a64_written_registers(uint32_t word)
{
    if (a64_is(word, 0x0a000000, 0x08000000))
        return written_by_memory_instruction(word);
    bool may_write_sp = a64_is(word, 0x3f000000, 0x11000000) || /* add and sub of a constant */
                        a64_is(word, 0x3f200000, 0x0b200000) || /* ... of an extended register */
                        (a64_is(word, 0x1f800000, 0x12000000) && a64_bits(word, 29, 2) != 3) ||
                        a64_is(word, 0xffa0f800, 0x04205000); /* addvl and addpl */
    if (may_write_sp)
        return 1U << a64_rd(word);
    bool is_comparison = a64_is(word, 0x1fe00000, 0x1a400000);
    bool computes = a64_is(word, 0x1c000000, 0x10000000) || a64_is(word, 0x0e000000, 0x0a000000) ||
                    a64_is(word, 0xffe00000, 0xd5200000) || /* mrs */
                    moves_out_of_vector(word);
    return computes && !is_comparison ? general(a64_rd(word)) : 0;
}
