#include "view/listing/words.h"

#include <inttypes.h>

#include "base/binary/cursor.h"

enum {
    LONGEST_COMMENT = 1000 /* a file may put any number of notes on one instruction */
};

struct writer {
    struct listing *listing;
    struct listing_index *index;
    const struct disasm *disasm;
    const struct profile_code *code;
    struct id_table reference_numbers; /* by address, from 1 */
    GString *text, *name;
};

static const char *keep(const struct writer *writer, const GString *text)
{
    return text->len ? g_string_chunk_insert(writer->listing->strings, text->str) : "";
}

/* A function reads as it does in a stack, if it can. The name is valid until the next call. */
static const char *name_address(struct writer *writer, uint64_t address, bool may_be_code)
{
    const struct profile *profile = writer->listing->profile;
    uint32_t id =
        may_be_code ? listing_index_code_at(writer->index, writer->listing->code, address) : 0;
    const struct profile_code *code = profile_code(profile, id);
    uint32_t number = id_table_get(&writer->reference_numbers, address, 0);
    if (number && (!id || address != code->address))
        return g_array_index(writer->code->references, struct profile_reference, number - 1).name;
    if (!id)
        return NULL;
    g_string_assign(writer->name, profile_function(profile, code->function)->name);
    if (address != code->address)
        g_string_append_printf(writer->name, "+0x%" PRIx64, address - code->address);
    return writer->name->str;
}

/* Only targets are named in the text; other numbers stay, with their meaning in the comment. */
static const char *name_target(const struct instruction_operand *operand, void *writer)
{
    return operand->kind == OPERAND_TARGET ? name_address(writer, operand->value, true) : NULL;
}

static GString *next_remark(GString *comment)
{
    return g_string_append(comment, comment->len ? "; " : "");
}

static void describe_float(const struct writer *writer, const struct disasm_item *item)
{
    if (item->kind != DISASM_FLOAT)
        return;
    struct cursor cursor = cursor_over(writer->disasm->bytes + item->offset, item->size);
    g_autofree char *number = disasm_float_text(cursor_unsigned(&cursor, item->size), item->size);
    g_string_append(next_remark(writer->text), number);
}

static void describe_operand(struct writer *writer, const struct instruction_operand *operand)
{
    if (operand->kind == OPERAND_TARGET || !disasm_may_be_address(operand))
        return;
    uint32_t inside = disasm_item_at(writer->disasm, operand->value);
    if (inside != DISASM_NONE) {
        describe_float(writer, disasm_item(writer->disasm, inside));
        return;
    }
    /* A constant in a file's code is far more often a number than a place in that file. */
    bool may_be_code = operand->is_relative || (writer->code->flags & PROFILE_CODE_GENERATED);
    const char *name = name_address(writer, operand->value, may_be_code);
    if (name)
        g_string_append(next_remark(writer->text), name);
    else if (operand->is_relative)
        g_string_append_printf(next_remark(writer->text), "0x%" PRIx64, operand->value);
}

static void write_line(struct writer *writer, const struct disasm_item *item,
                       struct listing_line *line)
{
    GString *text = g_string_truncate(writer->text, 0);
    if (item->label)
        disasm_append_label(item, text);
    line->label = keep(writer, text);

    struct disasm_symbols symbols = {name_target, writer};
    disasm_append_text(writer->disasm, item, &symbols, g_string_truncate(text, 0));
    line->text = keep(writer, text);

    g_string_truncate(text, 0);
    describe_float(writer, item);
    for (size_t i = 0; i < item->instruction.operand_count; i++)
        describe_operand(writer, &item->instruction.operands[i]);
    line->comment = keep(writer, text);
}

static void add_note(const struct writer *writer, const struct profile_note *note)
{
    uint32_t index = disasm_item_at(writer->disasm, writer->disasm->address + note->offset);
    if (index == DISASM_NONE || !*note->text)
        return;
    struct listing_line *line = listing_line(writer->listing, index);
    const char **words =
        note->kind == NOTE_COMMENT || note->kind == NOTE_PINNED ? &line->comment : &line->heading;
    GString *text = g_string_assign(writer->text, *words);
    if (text->len < LONGEST_COMMENT && !g_str_equal(text->str, note->text))
        *words = keep(writer, g_string_append(next_remark(text), note->text));
}

void listing_add_words(struct listing *listing, struct listing_index *index,
                       const struct disasm *disasm)
{
    const struct profile_code *code = profile_code(listing->profile, listing->code);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) name = g_string_new(NULL);
    struct writer writer = {listing, index, disasm, code, .text = text, .name = name};
    for (uint32_t i = 0; code->references && i < code->references->len; i++) {
        uint64_t address = g_array_index(code->references, struct profile_reference, i).address;
        *id_table_slot(&writer.reference_numbers, address, 0) = i + 1;
    }
    for (uint32_t i = 0; i < disasm->items->len; i++)
        write_line(&writer, disasm_item(disasm, i), listing_line(listing, i));
    for (size_t i = 0; code->notes && i < code->notes->len; i++)
        add_note(&writer, &g_array_index(code->notes, struct profile_note, i));
    id_table_clear(&writer.reference_numbers);
}
