/* The fields of A64 instructions, and the few classes that more than one part takes apart. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define A64_NOP 0xd503201fU
#define A64_SVC 0xd4000001U

enum {
    A64_SIZE = 4,
    A64_PAGE = 4096, /* what adrp counts in, whatever the kernel's pages are */
};

static inline uint32_t a64_word(const uint8_t *bytes)
{
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline uint32_t a64_bits(uint32_t word, unsigned lowest, unsigned count)
{
    return word >> lowest & ((1U << count) - 1);
}

static inline int64_t a64_signed_bits(uint32_t word, unsigned lowest, unsigned count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return (a64_bits(word, lowest, count) ^ sign) - sign;
}

static inline bool a64_is(uint32_t word, uint32_t mask, uint32_t pattern)
{
    return (word & mask) == pattern;
}

/* The register that is written, loaded or stored. */
static inline unsigned a64_rd(uint32_t word)
{
    return a64_bits(word, 0, 5);
}

/* The first source, or the base of an address. */
static inline unsigned a64_rn(uint32_t word)
{
    return a64_bits(word, 5, 5);
}

static inline unsigned a64_rm(uint32_t word)
{
    return a64_bits(word, 16, 5);
}

static inline bool a64_is_adrp(uint32_t word)
{
    return a64_is(word, 0x9f000000, 0x90000000);
}

/* bti, and the instructions that sign the link register, which count as one. */
static inline bool a64_is_landing(uint32_t word)
{
    return a64_is(word, 0xffffff3f, 0xd503241f) || a64_is(word, 0xffffffbf, 0xd503233f);
}

/* What an adr or adrp at `address` computes. */
uint64_t a64_relative_address(uint32_t word, uint64_t address);

/* Whether it is a 64-bit add or sub of a constant, or the mov to or from sp that is one. */
bool a64_is_sum(uint32_t word, int64_t *amount);

/* A load or store of one or two registers at a constant distance from a base. */
struct a64_access {
    uint8_t base;
    uint8_t registers[2];
    uint8_t count;
    uint8_t size; /* of each */
    bool is_load, is_vector;
    int64_t offset;    /* of the first byte from the base's old value */
    int64_t writeback; /* what is added to the base */
};

bool a64_decode_access(uint32_t word, struct a64_access *access);

/* A bit for each of x0 to x30 and sp that it may write. Most of SVE is left out. */
uint32_t a64_written_registers(uint32_t word);
