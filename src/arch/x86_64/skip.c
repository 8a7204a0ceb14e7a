/*
 * The lengths of the commonest instructions. The recorder looks for addresses in all the code that
 * it samples, and decoding each instruction for that was a quarter of its time. Whatever is rare,
 * or may hold an address, is left to Zydis.
 */
#include <string.h>

#include "arch/x86_64/decode.h"

/*
 * What follows each opcode, in rows of 16.
 *   -  nothing             m  a ModRM byte        .  ask Zydis
 *   b  one byte            B  ModRM and one byte  j  a branch of one byte
 *   z  two or four bytes   Z  ModRM and those     J  a branch of four
 */
/* clang-format off */
static const char plain_forms[256] =
    "mmmmbz..mmmmbz.." "mmmmbz..mmmmbz.." "mmmmbz..mmmmbz.." "mmmmbz..mmmmbz.."
    "................" "----------------" "...m....zZbB...." "jjjjjjjjjjjjjjjj"
    "BZ.Bmmmmmmmm.m.." "----------......" "........bz......" "bbbbbbbbzzzzzzzz"
    "BB.-..BZ.-..-..." "mmmm............" "........JJ.j...." "..............mm";
static const char escaped_forms[256] =
    "................" "mm.............m" "........mmm.mmmm" "................"
    "mmmmmmmmmmmmmmmm" "....mmmmmmm.mmmm" "................" "................"
    "JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "...............m" "......mm......mm"
    "................" "................" "................" "................";
/* clang-format on */

enum {
    OPERAND_SIZE = 0x66,
    ESCAPE = 0x0f,
    REX = 0x40,
    REX_W = 0x48,
    MOVE_IMMEDIATE = 0xb8,
    LOWEST_ADDRESS = 0x10000,
};

static int32_t number_at(const uint8_t *bytes)
{
    int32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

/* With its SIB byte and displacement. 0 if those may be an address. */
static size_t modrm_length(const uint8_t *bytes)
{
    unsigned mode = bytes[0] >> 6, has_sib = mode < 3 && (bytes[0] & 7) == 4;
    if (mode == 0 && (bytes[has_sib] & 7) == 5)
        return 0;
    if (mode == 2)
        return number_at(bytes + 1 + has_sib) < LOWEST_ADDRESS ? 5 + has_sib : 0;
    return 1 + has_sib + (mode == 1);
}

/* 0 unless the instruction is common and local. All of its bytes can be read. */
static size_t local_length(const uint8_t *bytes, size_t size, size_t offset)
{
    const uint8_t *start = bytes + offset, *next = start;
    bool is_narrow = *next == OPERAND_SIZE;
    next += is_narrow;
    bool is_wide = (*next & 0xf8) == REX_W;
    next += (*next & 0xf0) == REX;
    bool is_escaped = *next == ESCAPE;
    next += is_escaped;
    uint8_t opcode = *next++;
    char form = (is_escaped ? escaped_forms : plain_forms)[opcode];
    if (form == '.' || (is_narrow && form != 'm' && form != 'B') ||
        (is_wide && form == 'z' && (opcode & 0xf8) == MOVE_IMMEDIATE))
        return 0;
    if (form == 'm' || form == 'B' || form == 'Z') {
        size_t length = modrm_length(next);
        if (!length)
            return 0;
        next += length;
    }
    if (form == 'j' || form == 'J') {
        size_t length = next - start + (form == 'j' ? 1 : 4);
        return offset + length + (form == 'j' ? (int8_t)*next : number_at(next)) < size ? length
                                                                                        : 0;
    }
    if (form == 'z' || form == 'Z')
        return (uint32_t)number_at(next) < LOWEST_ADDRESS ? next + 4 - start : 0;
    return next - start + (form == 'b' || form == 'B');
}

size_t x86_64_skip_local(const uint8_t *bytes, size_t size, size_t offset)
{
    for (size_t length;
         offset + INSTRUCTION_MAX_LENGTH <= size && (length = local_length(bytes, size, offset));)
        offset += length;
    return offset;
}
