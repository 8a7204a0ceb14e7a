/* Text that GNU as reads, from Capstone. Version 4 knows ARMv8.0 alone. */
#include <capstone/capstone.h>
#include <inttypes.h>
#include <string.h>

#include "arch/aarch64/decode.h"
#include "base/late_library.h"

#define CAPSTONE(function) LATE_FUNCTION("libcapstone.so." G_STRINGIFY(CS_API_MAJOR), function)

static bool append_from_capstone(uint32_t word, uint64_t address, GString *text)
{
    /* bc.cond is b.cond with a hint. */
    bool is_hinted = a64_is(word, 0xff000010, 0x54000010);
    uint32_t plain = GUINT32_TO_LE(is_hinted ? word - 0x10 : word);
    size_t start = text->len;
    csh handle;
    cs_insn *decoded;
    if (!CAPSTONE(cs_open) ||
        CAPSTONE(cs_open)(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &handle) != CS_ERR_OK)
        return false;
    bool is_known =
        CAPSTONE(cs_disasm)(handle, (const uint8_t *)&plain, A64_SIZE, address, 1, &decoded) == 1;
    if (is_known) {
        g_string_append_printf(text, "%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "",
                               decoded->op_str);
        if (is_hinted)
            g_string_insert_c(text, start + 1, 'c');
        CAPSTONE(cs_free)(decoded, 1);
    }
    CAPSTONE(cs_close)(&handle);
    return is_known;
}

void aarch64_format(const struct instruction *instruction, const uint8_t *bytes,
                    const char *const *names, GString *text)
{
    uint32_t word = a64_word(bytes);
    if (aarch64_format_extension(word, text))
        return;
    if (!append_from_capstone(word, instruction->address, text)) {
        g_string_append_printf(text, INSTRUCTION_AS_NUMBER "0x%08x", word);
        return;
    }
    if (instruction->operand_count == 0 || !instruction->operands[0].is_relative)
        return;
    /* An address is the last operand. The name of an adrp's whole address stands for its page. */
    const char *name = names ? names[instruction->operand_count - 1] : NULL;
    g_string_truncate(text, strrchr(text->str, ' ') + 1 - text->str);
    if (name)
        g_string_append(text, name);
    else
        g_string_append_printf(text, "0x%" PRIx64, instruction->operands[0].value);
}
