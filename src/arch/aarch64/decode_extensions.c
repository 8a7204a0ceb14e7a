/* Text for the common instructions after ARMv8.0, so that these need no objdump. */
#include "arch/aarch64/decode.h"

struct register_name {
    char text[4];
};

static struct register_name name_of(unsigned number, bool is_wide)
{
    struct register_name name;
    g_snprintf(name.text, sizeof name.text, number == 31 ? "%czr" : "%c%u", is_wide ? 'x' : 'w',
               number);
    return name;
}

static struct register_name name_or_sp(unsigned number)
{
    return number == 31 ? (struct register_name){"sp"} : name_of(number, true);
}

static const char *plain_mnemonic(uint32_t word)
{
    static const struct {
        uint32_t word;
        const char *text;
    } all[] = {
        {0xd50320ff, "xpaclri"},   {0xd503211f, "pacia1716"}, {0xd503215f, "pacib1716"},
        {0xd503219f, "autia1716"}, {0xd50321df, "autib1716"}, {0xd503229f, "csdb"},
        {0xd503231f, "paciaz"},    {0xd503233f, "paciasp"},   {0xd503235f, "pacibz"},
        {0xd503237f, "pacibsp"},   {0xd503239f, "autiaz"},    {0xd50323bf, "autiasp"},
        {0xd50323df, "autibz"},    {0xd50323ff, "autibsp"},   {0xd503241f, "bti"},
        {0xd503245f, "bti c"},     {0xd503249f, "bti j"},     {0xd50324df, "bti jc"},
        {0xd65f0bff, "retaa"},     {0xd65f0fff, "retab"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].word == word)
            return all[i].text;
    return NULL;
}

static void append_atomic(GString *text, uint32_t word, const char *verb, bool acquires,
                          bool releases)
{
    static const char *const widths[] = {"b", "h", "", ""};
    unsigned width = a64_bits(word, 30, 2);
    /* A load whose result is thrown away is spelt as a store. */
    bool is_store = g_str_has_prefix(verb, "ld") && !acquires && a64_rd(word) == 31;
    g_string_append_printf(text, "%s%s%s%s%s %s, ", is_store ? "st" : "", verb + (is_store ? 2 : 0),
                           acquires ? "a" : "", releases ? "l" : "", widths[width],
                           name_of(a64_rm(word), width == 3).text);
    if (!is_store)
        g_string_append_printf(text, "%s, ", name_of(a64_rd(word), width == 3).text);
    g_string_append_printf(text, "[%s]", name_or_sp(a64_rn(word)).text);
}

bool aarch64_format_extension(uint32_t word, GString *text)
{
    static const char *const verbs[] = {"ldadd",  "ldclr",  "ldeor",  "ldset", "ldsmax",
                                        "ldsmin", "ldumax", "ldumin", "swp"};
    const char *mnemonic = plain_mnemonic(word);
    unsigned verb = a64_bits(word, 12, 4);
    if (mnemonic)
        g_string_append(text, mnemonic);
    else if (word >> 16 == 0)
        g_string_append_printf(text, "udf #%u", word);
    else if (a64_is(word, 0x3f200c00, 0x38200000) && verb < G_N_ELEMENTS(verbs))
        append_atomic(text, word, verbs[verb], a64_bits(word, 23, 1), a64_bits(word, 22, 1));
    else if (a64_is(word, 0x3fa07c00, 0x08a07c00))
        append_atomic(text, word, "cas", a64_bits(word, 22, 1), a64_bits(word, 15, 1));
    else
        return false;
    return true;
}
