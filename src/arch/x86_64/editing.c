#include "arch/editing.h"

#include <elf.h>
#include <string.h>

#include "arch/x86_64/decode.h"
#include "arch/x86_64/x86_64.h"

static const char *const register_names[X86_64_REGISTER_COUNT] = {
    "rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp",
    "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15",
};

static const char *register_name(unsigned number)
{
    return register_names[number % X86_64_REGISTER_COUNT];
}

static void spell(const struct spelling *spelling, GString *text)
{
    const struct instruction *instruction = spelling->instruction;
    const char *names[INSTRUCTION_MAX_OPERANDS] = {0};
    g_autofree char *constant = NULL;
    bool is_wide = false;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        names[i] = spelling->names[i];
        is_wide |= instruction->operands[i].size == sizeof(uint64_t);
        /* A bare name would mean the memory there. */
        if (names[i] && !constant && instruction->operands[i].kind == OPERAND_IMMEDIATE)
            names[i] = constant = g_strconcat("offset ", names[i], NULL);
    }
    size_t start = text->len;
    x86_64_format(instruction, spelling->bytes, names, text);
    if (is_wide && g_str_has_prefix(text->str + start, "mov "))
        g_string_insert(text, start + strlen("mov"), "abs");
}

static void spell_raw(const struct spelling *spelling, GString *text)
{
    static const char *const directives[] = {
        [1] = ".byte", [2] = ".short", [4] = ".long", [8] = ".quad"};
    const struct instruction *instruction = spelling->instruction;
    const char *separator = ".byte ";
    for (size_t at = 0; at < instruction->length;) {
        size_t i = 0;
        while (i < instruction->operand_count &&
               !(instruction->operands[i].offset == at &&
                 (spelling->names[i] || instruction->operands[i].kind == OPERAND_IMMEDIATE)))
            i++;
        if (i == instruction->operand_count) {
            g_string_append_printf(text, "%s0x%02x", separator, spelling->bytes[at++]);
            separator = ", ";
            continue;
        }
        const struct instruction_operand *operand = &instruction->operands[i];
        uint64_t number = 0;
        memcpy(&number, spelling->bytes + at, operand->size);
        g_string_append_printf(text, "; %s ", directives[operand->size]);
        if (spelling->names[i])
            g_string_append(text, spelling->names[i]);
        else
            g_string_append_printf(text, "0x%" G_GINT64_MODIFIER "x", number);
        if (operand->is_relative)
            g_string_append_printf(text, " - . - %zu", instruction->length - at);
        at += operand->size;
        separator = "; .byte ";
    }
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

static struct register_effect effect(const uint8_t *bytes, size_t size)
{
    struct register_effect effect = {0};
    struct x86_64_decoded decoded;
    if (!x86_64_decode_fully(bytes, size, &decoded) ||
        decoded.instruction.meta.category == ZYDIS_CATEGORY_CALL ||
        decoded.instruction.meta.category == ZYDIS_CATEGORY_RET)
        return effect;
    const ZydisDecodedOperand *operands = decoded.operands;
    effect.written = x86_64_written_registers(&decoded);

    ZydisMnemonic mnemonic = decoded.instruction.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP) {
        effect.has_constant_growth = true;
        effect.stack_growth = mnemonic == ZYDIS_MNEMONIC_PUSH ? 8 : -8;
    } else if (mnemonic == ZYDIS_MNEMONIC_SUB || mnemonic == ZYDIS_MNEMONIC_ADD) {
        effect.has_constant_growth = is_register(&operands[0], ZYDIS_REGISTER_RSP) &&
                                     operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
        if (effect.has_constant_growth)
            effect.stack_growth =
                operands[1].imm.value.s * (mnemonic == ZYDIS_MNEMONIC_SUB ? 1 : -1);
    } else if (mnemonic == ZYDIS_MNEMONIC_MOV) {
        effect.sets_frame_pointer = is_register(&operands[0], ZYDIS_REGISTER_RBP) &&
                                    is_register(&operands[1], ZYDIS_REGISTER_RSP);
    }
    return effect;
}

const struct arch_editing x86_64_editing = {
    .assembler = "x86_64-linux-gnu-as",
    .assembler_options = (const char *const[]){"--64", NULL},
    .preamble = ".intel_syntax noprefix",
    .hints = (const char *const[]){"{disp32}", "{load}", "{disp8}", "{store}", "{vex3}", "{evex}",
                                   "{rex}", NULL},
    .spell = spell,
    .spell_raw = spell_raw,
    .fields =
        (const struct link_field[]){
            {R_X86_64_64, 8, .width = 64},
            {R_X86_64_32, 4, .width = 32, .range = LINK_UNSIGNED},
            {R_X86_64_32S, 4, .width = 32, .range = LINK_SIGNED},
            {R_X86_64_PC32, 4, .width = 32, .base = LINK_FROM_PLACE, .range = LINK_SIGNED},
            {R_X86_64_PLT32, 4, .width = 32, .base = LINK_FROM_PLACE, .range = LINK_SIGNED},
            {R_X86_64_PC8, 1, .width = 8, .base = LINK_FROM_PLACE, .range = LINK_SIGNED},
            {0},
        },
    .effect = effect,
    .register_name = register_name,
    .self_jump = {0xeb, 0xfe},
    .self_jump_size = 2,
    .call_number_word = 10,
    .result_word = 10,
    .argument_words = {14, 13, 12, 7, 9, 8},
    .stack_word = 19,
    .slot_word = 5,
    .broken_call_word = 15,
    .save_state = x86_64_save_state,
};
