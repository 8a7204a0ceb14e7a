#include "arch/editing.h"

#include <elf.h>
#include <string.h>

#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/encoding.h"

static const char *register_name(unsigned number)
{
    g_autofree char *name = g_strdup_printf("x%u", number);
    return number == AARCH64_SP ? "sp" : g_intern_string(name);
}

static bool is_move_wide(uint32_t word)
{
    return a64_is(word, 0x5f800000, 0x52800000); /* movz or movk */
}

static void spell_move_wide(uint32_t word, const char *name, GString *text)
{
    unsigned part = a64_bits(word, 21, 2);
    g_string_append_printf(text, "mov%c %c%u, #:abs_g%u%s:%s", a64_bits(word, 29, 1) ? 'k' : 'z',
                           word >> 31 ? 'x' : 'w', a64_rd(word), part, part == 3 ? "" : "_nc",
                           name);
}

/* Puts the name in the place of the offset in `add x0, x0, #8`, `ldr x0, [x0, #8]` or `[x0]`. */
static void name_low_bits(const char *name, size_t start, GString *text)
{
    bool is_access = text->str[text->len - 1] == ']';
    const char *number = strchr(text->str + start, '#');
    g_string_truncate(text, number ? (size_t)(number - text->str) : text->len - is_access);
    g_string_append_printf(text, "%s:lo12:%s%s", number ? "" : ", ", name, is_access ? "]" : "");
}

static bool completes_page(uint32_t word)
{
    return a64_is(word, 0xffc00000, 0x91000000) || /* add of 12 bits */
           a64_is(word, 0x3b000000, 0x39000000);   /* load or store with an unsigned offset */
}

static void spell(const struct spelling *spelling, GString *text)
{
    const struct instruction *instruction = spelling->instruction;
    struct partial_address *partial = spelling->partial;
    uint32_t word = a64_word(spelling->bytes);
    const char *name =
        instruction->operand_count ? spelling->names[instruction->operand_count - 1] : NULL;
    struct partial_address begun = {0}, *held = &partial[a64_rd(word)],
                           *base = &partial[a64_rn(word)];
    if (is_move_wide(word) && a64_bits(word, 29, 1) && !held->is_page)
        name = held->name;
    if (is_move_wide(word) && name) {
        spell_move_wide(word, name, text);
        begun.name = name;
    } else {
        size_t start = text->len;
        aarch64_instruction_set.format(instruction, spelling->bytes, spelling->names, text);
        if (base->is_page && completes_page(word) && text->str[start] != '.') {
            name_low_bits(base->name, start, text);
            *base = (struct partial_address){0};
        }
        if (a64_is_adrp(word) && instruction->operand_count > 1 && name)
            begun = (struct partial_address){name, true};
    }
    uint32_t written =
        instruction_falls_through(instruction) ? a64_written_registers(word) : UINT32_MAX;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (written >> number & 1)
            partial[number] = number == a64_rd(word) ? begun : (struct partial_address){0};
}

static void spell_raw(const struct spelling *spelling, GString *text)
{
    g_string_append_printf(text, INSTRUCTION_AS_NUMBER "0x%08x", a64_word(spelling->bytes));
}

static struct register_effect effect(const uint8_t *bytes, size_t size)
{
    uint32_t word = size == A64_SIZE ? a64_word(bytes) : A64_NOP;
    struct register_effect effect = {.written = a64_written_registers(word)};
    struct a64_access access;
    int64_t amount;
    if (a64_is_sum(word, &amount) && a64_rn(word) == AARCH64_SP) {
        effect.has_constant_growth = true;
        effect.stack_growth = -amount;
        effect.sets_frame_pointer = a64_rd(word) == AARCH64_FP;
    } else if (a64_decode_access(word, &access) && access.base == AARCH64_SP) {
        effect.has_constant_growth = true;
        effect.stack_growth = -access.writeback;
        effect.saves_return_address =
            !access.is_vector && access.registers[access.count - 1] == AARCH64_LR;
    }
    /* autiasp and autibsp. Their counterparts are landing instructions. */
    effect.saves_return_address |= a64_is(word, 0xffffffbf, 0xd50323bf);
    return effect;
}

#define BRANCH(type, position, width) \
    { \
        type, 4, position, width, 2, LINK_FROM_PLACE, LINK_SIGNED, 0, 0 \
    }
#define LOW_BITS(type, scale) \
    { \
        type, 4, 10, 12 - (scale), .shift = (scale) \
    }
#define MOVE_WIDE(type, part) \
    { \
        type, 4, 5, 16, .shift = 16 * (part) \
    }

const struct arch_editing aarch64_editing = {
    .assembler = "aarch64-linux-gnu-as",
    .assembler_options = (const char *const[]){"-EL", NULL},
    .preamble = ".arch armv8.6-a+sve2+crypto+fp16+memtag",
    .hints = (const char *const[]){NULL},
    .spell = spell,
    .spell_raw = spell_raw,
    .fields =
        (const struct link_field[]){
            {R_AARCH64_ABS64, 8, .width = 64},
            BRANCH(R_AARCH64_CALL26, 0, 26),
            BRANCH(R_AARCH64_JUMP26, 0, 26),
            BRANCH(R_AARCH64_CONDBR19, 5, 19),
            BRANCH(R_AARCH64_LD_PREL_LO19, 5, 19),
            BRANCH(R_AARCH64_TSTBR14, 5, 14),
            {R_AARCH64_ADR_PREL_LO21, 4, 5, 21, 0, LINK_FROM_PLACE, LINK_SIGNED, 29, 2},
            {R_AARCH64_ADR_PREL_PG_HI21, 4, 5, 21, 12, LINK_FROM_PAGE, LINK_SIGNED, 29, 2},
            LOW_BITS(R_AARCH64_ADD_ABS_LO12_NC, 0),
            LOW_BITS(R_AARCH64_LDST8_ABS_LO12_NC, 0),
            LOW_BITS(R_AARCH64_LDST16_ABS_LO12_NC, 1),
            LOW_BITS(R_AARCH64_LDST32_ABS_LO12_NC, 2),
            LOW_BITS(R_AARCH64_LDST64_ABS_LO12_NC, 3),
            LOW_BITS(R_AARCH64_LDST128_ABS_LO12_NC, 4),
            MOVE_WIDE(R_AARCH64_MOVW_UABS_G0_NC, 0),
            MOVE_WIDE(R_AARCH64_MOVW_UABS_G1_NC, 1),
            MOVE_WIDE(R_AARCH64_MOVW_UABS_G2_NC, 2),
            MOVE_WIDE(R_AARCH64_MOVW_UABS_G3, 3),
            {0},
        },
    .effect = effect,
    .register_name = register_name,
    .self_jump = {0x00, 0x00, 0x00, 0x14},
    .self_jump_size = A64_SIZE,
    .call_number_word = 8,
    .result_word = 0,
    .argument_words = {0, 1, 2, 3, 4, 5},
    .stack_word = 31,
    .slot_word = 19,
    .broken_call_word = -1,
    .clobbered_regset = NT_ARM_SVE,
    .save_state = aarch64_save_state,
};
