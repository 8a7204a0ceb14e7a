/* Intel syntax, close to what objdump and HotSpot print and GNU as reads. */
#include <string.h>

#include "arch/x86_64/decode.h"

static void init_formatter(ZydisFormatter *formatter)
{
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } settings[] = {
        {ZYDIS_FORMATTER_PROP_FORCE_SIZE, true},
        {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, true},
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
    };
    ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        ZydisFormatterSetProperty(formatter, settings[i].property, settings[i].value);
}

/* Zydis spells `ja` as `jnbe`, and so on; compilers and other disassemblers do not. */
static void append_mnemonic(GString *text, const char *mnemonic)
{
    static const char *const stems[] = {"j", "set", "cmov"};
    static const char *const conditions[][2] = {
        {"z", "e"}, {"nz", "ne"}, {"nb", "ae"}, {"nbe", "a"}, {"nl", "ge"}, {"nle", "g"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(stems); i++) {
        if (!g_str_has_prefix(mnemonic, stems[i]))
            continue;
        for (size_t j = 0; j < G_N_ELEMENTS(conditions); j++) {
            if (g_str_equal(mnemonic + strlen(stems[i]), conditions[j][0])) {
                g_string_append(g_string_append(text, stems[i]), conditions[j][1]);
                return;
            }
        }
    }
    g_string_append(text, mnemonic);
}

/* The name for the number in or outside brackets. An instruction has at most one of the first. */
static const char *name_of(const struct instruction *instruction, const char *const *names,
                           bool in_brackets)
{
    for (size_t i = 0; names && i < instruction->operand_count; i++) {
        enum operand_kind kind = instruction->operands[i].kind;
        if (in_brackets == (kind != OPERAND_TARGET && kind != OPERAND_IMMEDIATE))
            return names[i];
    }
    return NULL;
}

/* Inside brackets, a name replaces the displacement and its sign. Zydis omits one that is zero. */
static void append_in_brackets(GString *text, const char *name)
{
    if (text->str[text->len - 1] == '-' || text->str[text->len - 1] == '+')
        g_string_truncate(text, text->len - 1);
    if (text->str[text->len - 1] != '[')
        g_string_append_c(text, '+');
    g_string_append(text, name);
}

static void append_tokens(GString *text, ZydisFormatterTokenConst *token,
                          const struct instruction *instruction, const char *const *names)
{
    bool in_brackets = false;
    do {
        ZydisTokenType type;
        ZyanConstCharPointer word;
        ZydisFormatterTokenGetValue(token, &type, &word);
        bool is_number = type == ZYDIS_TOKEN_ADDRESS_ABS || type == ZYDIS_TOKEN_ADDRESS_REL ||
                         type == ZYDIS_TOKEN_DISPLACEMENT ||
                         (type == ZYDIS_TOKEN_IMMEDIATE && !in_brackets);
        const char *name = name_of(instruction, names, in_brackets);
        if (name && *word == ']')
            append_in_brackets(text, name);
        if (type == ZYDIS_TOKEN_MNEMONIC)
            append_mnemonic(text, word);
        else if (!name || !is_number)
            g_string_append(text, word);
        else if (!in_brackets)
            g_string_append(text, name);
        in_brackets = *word == '[' || (in_brackets && *word != ']');
        /* The operands of a long nop mean nothing. */
        if (type == ZYDIS_TOKEN_MNEMONIC && (instruction->flags & INSTRUCTION_NOP))
            break;
    } while (ZYAN_SUCCESS(ZydisFormatterTokenNext(&token)));
}

void x86_64_format(const struct instruction *instruction, const uint8_t *bytes,
                   const char *const *names, GString *text)
{
    struct x86_64_decoded decoded;
    ZydisFormatter formatter;
    init_formatter(&formatter);
    _Alignas(16) char buffer[512];
    ZydisFormatterTokenConst *token;
    if (!x86_64_decode_fully(bytes, instruction->length, &decoded) ||
        !ZYAN_SUCCESS(
            ZydisFormatterTokenizeInstruction(&formatter, &decoded.instruction, decoded.operands,
                                              decoded.instruction.operand_count_visible, buffer,
                                              sizeof buffer, instruction->address, &token, NULL))) {
        g_string_append(text, "(bad)");
        return;
    }
    append_tokens(text, token, instruction, names);
}
