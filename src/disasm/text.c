/* Items as assembly text. */
#include <inttypes.h>
#include <stdio.h>

#include "base/binary/cursor.h"
#include "disasm/passes.h"

enum {
    PLACE_SIZE = 32
};

void disasm_append_label(const struct disasm_item *item, GString *text)
{
    g_string_append_printf(text, ".L%u", item->label);
}

/* A label, and how far past it: code may jump over a prefix, or read part of an instruction. */
static const char *place_name(const struct disasm *disasm, uint64_t address,
                              char buffer[static PLACE_SIZE])
{
    const struct disasm_item *item = disasm_item(disasm, disasm_item_at(disasm, address));
    uint32_t distance = address - disasm->address - item->offset;
    if (distance)
        g_snprintf(buffer, PLACE_SIZE, ".L%u+0x%x", item->label, distance);
    else
        g_snprintf(buffer, PLACE_SIZE, ".L%u", item->label);
    return buffer;
}

static void *encoding_of(const struct disasm *disasm, const struct disasm_item *item)
{
    struct cursor bytes = cursor_over(disasm->bytes + item->offset, item->size);
    return GUINT_TO_POINTER(cursor_u32(&bytes));
}

static void find_rare_texts(const struct disasm *disasm)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < disasm->items->len; i++) {
        const struct disasm_item *item = disasm_item(disasm, i);
        if (item->kind != DISASM_INSTRUCTION)
            continue;
        disasm->set->format(&item->instruction, disasm->bytes + item->offset, NULL,
                            g_string_truncate(text, 0));
        /* Text from elsewhere would have the wrong address. */
        if (g_str_has_prefix(text->str, INSTRUCTION_AS_NUMBER) && !item->instruction.operand_count)
            g_hash_table_insert(disasm->rare_texts, encoding_of(disasm, item), NULL);
    }
    disasm->set->format_rare(disasm->rare_texts);
}

static void append_instruction(const struct disasm *disasm, const struct disasm_item *item,
                               const struct disasm_symbols *symbols, GString *text)
{
    char places[INSTRUCTION_MAX_OPERANDS][PLACE_SIZE];
    const char *names[INSTRUCTION_MAX_OPERANDS] = {0};
    for (size_t i = 0; i < item->instruction.operand_count; i++) {
        const struct instruction_operand *operand = &item->instruction.operands[i];
        if (disasm_refers_inside(disasm, operand))
            names[i] = place_name(disasm, operand->value, places[i]);
        else if (symbols && disasm_may_be_address(operand))
            names[i] = symbols->name(operand, symbols->context);
    }
    size_t start = text->len;
    disasm->set->format(&item->instruction, disasm->bytes + item->offset, names, text);
    if (!disasm->set->format_rare || item->instruction.operand_count ||
        !g_str_has_prefix(text->str + start, INSTRUCTION_AS_NUMBER))
        return;
    if (g_hash_table_size(disasm->rare_texts) == 0)
        find_rare_texts(disasm);
    const char *rare = g_hash_table_lookup(disasm->rare_texts, encoding_of(disasm, item));
    if (rare)
        g_string_append(g_string_truncate(text, start), rare);
}

void disasm_append_text(const struct disasm *disasm, const struct disasm_item *item,
                        const struct disasm_symbols *symbols, GString *text)
{
    char place[PLACE_SIZE], table[PLACE_SIZE];
    struct cursor data = cursor_over(disasm->bytes + item->offset, item->size);
    switch (item->kind) {
    case DISASM_INSTRUCTION:
        append_instruction(disasm, item, symbols, text);
        break;
    case DISASM_BYTES:
        for (size_t i = 0; i < item->size; i++)
            g_string_append_printf(text, "%s0x%02x", i ? ", " : ".byte ", cursor_u8(&data));
        break;
    case DISASM_NUMBER:
    case DISASM_FLOAT: /* in decimal it would not assemble back to the same bits */
        g_string_append_printf(text, "%s 0x%" PRIx64,
                               item->size == 8   ? ".quad"
                               : item->size == 4 ? ".long"
                                                 : ".short",
                               cursor_unsigned(&data, item->size));
        break;
    case DISASM_ADDRESS:
        g_string_append_printf(text, ".quad %s",
                               place_name(disasm, disasm_entry_target(disasm, item), place));
        break;
    case DISASM_OFFSET:
        g_string_append_printf(text, ".long %s-%s",
                               place_name(disasm, disasm_entry_target(disasm, item), place),
                               place_name(disasm, disasm->address + item->table, table));
        break;
    }
}

char *disasm_float_text(uint64_t bits, size_t size)
{
    union {
        uint64_t bits;
        float single;
        double wide;
    } number = {bits};
    return size == sizeof(float) ? g_strdup_printf("%.7g", number.single)
                                 : g_strdup_printf("%.16g", number.wide);
}
