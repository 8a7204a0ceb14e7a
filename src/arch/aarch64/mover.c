#include "arch/mover.h"

#include <string.h>

#include "arch/aarch64/encoding.h"

#define B 0x14000000U
#define BL 0x94000000U
#define ADRP 0x90000000U
#define ADD 0x91000000U

enum {
    SCRATCH = 16, /* x16, which the ABI gives to veneers */
    ZERO_REGISTER = 31,
};

struct writer {
    struct placement placement;
    uint8_t *code;
    size_t size;
    bool falls_short;
};

static void put(struct writer *writer, uint32_t word)
{
    memcpy(writer->code + writer->size, &word, sizeof word);
    writer->size += sizeof word;
}

static size_t finish(const struct writer *writer)
{
    return writer->falls_short ? 0 : writer->size;
}

static uint32_t with_field(uint32_t word, unsigned lowest, unsigned count, uint64_t value)
{
    uint32_t mask = ((1U << count) - 1) << lowest;
    return (word & ~mask) | ((uint32_t)value << lowest & mask);
}

static int64_t distance(struct writer *writer, unsigned unit_bits, unsigned count)
{
    int64_t units = (int64_t)((writer->placement.referent >> unit_bits) -
                              ((writer->placement.address + writer->size) >> unit_bits));
    writer->falls_short |= units >> (count - 1) != 0 && units >> (count - 1) != -1;
    return units;
}

static void put_relative(struct writer *writer, uint32_t word, unsigned lowest, unsigned count)
{
    put(writer, with_field(word, lowest, count, distance(writer, 2, count)));
}

static void put_adr(struct writer *writer, uint32_t word)
{
    int64_t units = distance(writer, a64_is_adrp(word) ? 12 : 0, 21);
    put(writer, with_field(with_field(word, 29, 2, units), 5, 19, units >> 2));
}

static void put_address(struct writer *writer, unsigned to)
{
    const uint32_t movz = 0xd2800000, movk = 0xf2800000;
    uint64_t address = writer->placement.referent;
    if (writer->placement.reach != REACH_ANY) {
        put_adr(writer, ADRP | to);
        put(writer, with_field(ADD | to << 5 | to, 10, 12, address));
        return;
    }
    for (unsigned part = 0; part < 4; part++)
        put(writer,
            with_field((part ? movk : movz) | part << 21 | to, 5, 16, address >> 16 * part));
}

static void put_transfer(struct writer *writer, bool links)
{
    const uint32_t br = 0xd61f0000, blr = 0xd63f0000;
    if (writer->placement.reach != REACH_ANY) {
        put_relative(writer, links ? BL : B, 0, 26);
        return;
    }
    put_address(writer, SCRATCH);
    put(writer, (links ? blr : br) | SCRATCH << 5);
}

static size_t jump(struct placement placement, uint8_t *code)
{
    struct writer writer = {placement, .code = code};
    put_transfer(&writer, false);
    return finish(&writer);
}

static size_t call(struct placement placement, uint8_t *code)
{
    struct writer writer = {placement, .code = code};
    put_transfer(&writer, true);
    return finish(&writer);
}

static void put_branch(struct writer *writer, uint32_t word)
{
    bool tests_flags = a64_is(word, 0xff000000, 0x54000000);
    unsigned count = !tests_flags && a64_bits(word, 25, 1) ? 14 : 19;
    if (writer->placement.reach == REACH_SHORT) {
        put_relative(writer, word, 5, count);
        return;
    }
    bool is_always = tests_flags && a64_bits(word, 1, 3) == 7;
    uint32_t opposite = word ^ (tests_flags ? 1 : 1 << 24);
    if (!is_always)
        put(writer, with_field(opposite, 5, count, writer->placement.reach == REACH_ANY ? 6 : 2));
    put_transfer(writer, false);
}

/* A vector register cannot hold its own address, so that load borrows another. */
static void put_literal_load(struct writer *writer, uint32_t word)
{
    static const uint32_t loads[2][3] = {{0xb9400000, 0xf9400000, 0xb9800000},  /* w, x, signed w */
                                         {0xbd400000, 0xfd400000, 0x3dc00000}}; /* s, d, q */
    const uint32_t push = 0xf81f0fe0, pop = 0xf84107e0;
    unsigned width = a64_bits(word, 30, 2), is_vector = a64_bits(word, 26, 1), to = a64_rd(word);
    if (writer->placement.reach == REACH_SHORT) {
        put_relative(writer, word, 5, 19);
    } else if (width == 3 || (!is_vector && to == ZERO_REGISTER)) {
        put(writer, A64_NOP);
    } else if (is_vector) {
        put(writer, push | SCRATCH);
        put_address(writer, SCRATCH);
        put(writer, loads[1][width] | SCRATCH << 5 | to);
        put(writer, pop | SCRATCH);
    } else {
        put_address(writer, to);
        put(writer, loads[0][width] | to << 5 | to);
    }
}

static void put_computed_address(struct writer *writer, uint32_t word)
{
    bool is_page = a64_is_adrp(word);
    if (is_page)
        writer->placement.referent &= -(uint64_t)A64_PAGE;
    if (writer->placement.reach <= (is_page ? REACH_NEAR : REACH_SHORT))
        put_adr(writer, word);
    else if (a64_rd(word) == ZERO_REGISTER)
        put(writer, A64_NOP);
    else
        put_address(writer, a64_rd(word));
}

static size_t move(struct movable instruction, struct placement placement, uint8_t *code)
{
    struct writer writer = {placement, .code = code};
    uint32_t word = a64_word(instruction.bytes);
    if (a64_is(word, 0x7c000000, B))
        put_transfer(&writer, word >> 31);
    else if (instruction.operand->kind == OPERAND_TARGET)
        put_branch(&writer, word);
    else if (a64_is(word, 0x3b000000, 0x18000000))
        put_literal_load(&writer, word);
    else if (a64_is(word, 0x1f000000, 0x10000000))
        put_computed_address(&writer, word);
    return finish(&writer);
}

static void fill(uint8_t *code, size_t size)
{
    for (size_t at = 0; at + A64_SIZE <= size; at += A64_SIZE)
        memcpy(code + at, &(uint32_t){A64_NOP}, A64_SIZE);
}

const struct instruction_mover aarch64_mover = {
    .move = move,
    .jump = jump,
    .call = call,
    .fill = fill,
    .trap = {0x00, 0x00, 0x20, 0xd4}, /* brk #0 */
    .trap_size = A64_SIZE,
};
