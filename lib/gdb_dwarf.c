/* DWARF 2 for one function: a unit, the function, and its lines. Inlined code has its own line. */
#include "base/binary/dwarf_numbers.h"
#include "entry.h"
#include "gdb.h"

#define DWARF_VERSION 2

enum abbreviation {
    UNIT = 1,
    FUNCTION
};

static const char *file_of_function(const struct jitscope_entry *entry)
{
    const char *file = entry_section(entry, JITSCOPE_SECTION_FILE, NULL);
    return file && *file ? file : "<generated>";
}

static const char *file_of_line(const struct jitscope_entry *entry,
                                const struct jitscope_stored_line *line)
{
    const struct jitscope_stored_call *calls =
        entry_section(entry, JITSCOPE_SECTION_INLINED_CALLS, NULL);
    const char *strings = entry_section(entry, JITSCOPE_SECTION_STRINGS, NULL);
    uint32_t file =
        line->file || !line->inlined_call ? line->file : calls[line->inlined_call - 1].file;
    return file && strings[file] ? strings + file : file_of_function(entry);
}

static void put_abbreviation(struct buffer *out, enum abbreviation number, uint8_t tag)
{
    const uint8_t has_children = number == UNIT;
    const uint8_t start[] = {number, tag, has_children};
    const uint8_t attributes[][2] = {
        {DW_AT_name, DW_FORM_string}, {DW_AT_low_pc, DW_FORM_addr}, {DW_AT_high_pc, DW_FORM_addr}};
    const uint8_t lines[] = {DW_AT_stmt_list, DW_FORM_data4};
    buffer_put(out, start, sizeof start);
    buffer_put(out, attributes, sizeof attributes);
    if (number == UNIT)
        buffer_put(out, lines, sizeof lines);
    buffer_put_unsigned(out, 0, 2);
}

void gdb_write_abbreviations(struct buffer *out, const struct jitscope_entry *entry)
{
    (void)entry;
    put_abbreviation(out, UNIT, DW_TAG_compile_unit);
    put_abbreviation(out, FUNCTION, DW_TAG_subprogram);
    buffer_put_byte(out, 0);
}

static void put_scope(struct buffer *out, enum abbreviation number, const char *name,
                      const struct jitscope_entry *entry)
{
    buffer_put_byte(out, number);
    buffer_put_string(out, name);
    buffer_put_unsigned(out, entry->address, 8);
    buffer_put_unsigned(out, entry->address + entry->code_size, 8);
}

/* Returns where the unit's length is to go. */
static size_t begin_unit(struct buffer *out)
{
    size_t start = out->size;
    buffer_put_unsigned(out, 0, 4);
    buffer_put_unsigned(out, DWARF_VERSION, 2);
    return start;
}

void gdb_write_debug_info(struct buffer *out, const struct jitscope_entry *entry)
{
    const uint32_t abbreviations_offset = 0, lines_offset = 0;
    size_t unit = begin_unit(out);
    buffer_put_unsigned(out, abbreviations_offset, 4);
    buffer_put_byte(out, sizeof entry->address);
    put_scope(out, UNIT, file_of_function(entry), entry);
    buffer_put_unsigned(out, lines_offset, 4);
    put_scope(out, FUNCTION, entry_section(entry, JITSCOPE_SECTION_NAME, NULL), entry);
    buffer_put_byte(out, 0);
    buffer_close_length(out, unit);
}

/* Each run of lines from one file gets an entry of its own in the table of files. */
static bool starts_run(const struct jitscope_entry *entry, const struct jitscope_stored_line *lines,
                       size_t i)
{
    return i == 0 || file_of_line(entry, &lines[i]) != file_of_line(entry, &lines[i - 1]);
}

static void put_lines_header(struct buffer *out, const struct jitscope_entry *entry,
                             const struct jitscope_stored_line *lines, size_t count)
{
    const uint8_t instruction_size = 1, is_statement = 1, line_base = 0, line_range = 1;
    const uint8_t rules[] = {instruction_size, is_statement, line_base, line_range,
                             DW_LNS_set_file + 1};
    const uint8_t operand_counts[DW_LNS_set_file] = {0, 1, 1, 1};
    size_t header = out->size;
    buffer_put_unsigned(out, 0, 4);
    buffer_put(out, rules, sizeof rules);
    buffer_put(out, operand_counts, sizeof operand_counts);
    buffer_put_byte(out, 0); /* no directories */
    for (size_t i = 0; i < count; i++) {
        if (starts_run(entry, lines, i)) {
            buffer_put_string(out, file_of_line(entry, &lines[i]));
            buffer_put_unsigned(out, 0, 3); /* directory, time and size */
        }
    }
    buffer_put_byte(out, 0);
    buffer_close_length(out, header);
}

static void put_extended(struct buffer *out, uint8_t opcode, uint64_t operand, size_t operand_size)
{
    const uint8_t start[] = {0, 1 + operand_size, opcode};
    buffer_put(out, start, sizeof start);
    buffer_put_unsigned(out, operand, operand_size);
}

void gdb_write_lines(struct buffer *out, const struct jitscope_entry *entry)
{
    size_t size;
    const struct jitscope_stored_line *lines = entry_section(entry, JITSCOPE_SECTION_LINES, &size);
    size_t count = size / sizeof *lines, file_number = 0;
    size_t unit = begin_unit(out);
    put_lines_header(out, entry, lines, count);

    put_extended(out, DW_LNE_set_address, entry->address, 8);
    struct jitscope_stored_line last = {.line = 1};
    for (size_t i = 0; i < count; last = lines[i++]) {
        if (starts_run(entry, lines, i)) {
            buffer_put_byte(out, DW_LNS_set_file);
            buffer_put_uleb(out, ++file_number);
        }
        buffer_put_byte(out, DW_LNS_advance_pc);
        buffer_put_uleb(out, lines[i].offset - last.offset);
        buffer_put_byte(out, DW_LNS_advance_line);
        buffer_put_sleb(out, (int64_t)lines[i].line - last.line);
        buffer_put_byte(out, DW_LNS_copy);
    }
    buffer_put_byte(out, DW_LNS_advance_pc);
    buffer_put_uleb(out, entry->code_size - last.offset);
    put_extended(out, DW_LNE_end_sequence, 0, 0);
    buffer_close_length(out, unit);
}
