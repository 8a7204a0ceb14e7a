/* A register's rule is kept as the operation that set it, so it need not be understood. */
#include "rewrite/unwind_rows.h"

#include <dwarf.h>

#include "base/binary/bytes.h"
#include "base/binary/call_frame.h"
#include "base/containers/search.h"

enum {
    MAX_COLUMNS = 40,
    MAX_REMEMBERED = 64,
};

struct operation {
    const uint8_t *bytes; /* NULL: none */
    size_t size;
};

struct row {
    uint64_t address;
    uint64_t cfa_register;
    int64_t cfa_offset;
    struct operation cfa_expression;
    uint64_t arguments_size;
    bool is_return_signed;
    struct operation rules[MAX_COLUMNS];
};

struct unwind_rows {
    const struct eh_common *common;
    uint64_t columns[MAX_COLUMNS]; /* the register of each */
    size_t column_count;
    struct row initial;
    GArray *rows;
};

struct reader {
    struct unwind_rows *rows;
    struct cursor program;
    struct row row;
    GArray *remembered;
};

static size_t column_of(struct reader *reader, uint64_t number)
{
    struct unwind_rows *rows = reader->rows;
    for (size_t i = 0; i < rows->column_count; i++)
        if (rows->columns[i] == number)
            return i;
    if (rows->column_count == MAX_COLUMNS) {
        cursor_fail(&reader->program);
        return 0;
    }
    rows->columns[rows->column_count] = number;
    return rows->column_count++;
}

static void advance(struct reader *reader, uint64_t steps)
{
    if (steps > 0)
        g_array_append_val(reader->rows->rows, reader->row);
    reader->row.address += steps * reader->rows->common->code_alignment;
}

static void restore(struct reader *reader, uint64_t number)
{
    size_t column = column_of(reader, number);
    reader->row.rules[column] = reader->rows->initial.rules[column];
}

static void remember(struct reader *reader)
{
    if (reader->remembered->len < MAX_REMEMBERED)
        g_array_append_val(reader->remembered, reader->row);
    else
        cursor_fail(&reader->program);
}

static void recall(struct reader *reader)
{
    size_t count = reader->remembered->len;
    if (count == 0) {
        cursor_fail(&reader->program);
        return;
    }
    struct row row = g_array_index(reader->remembered, struct row, count - 1);
    row.address = reader->row.address;
    row.arguments_size = reader->row.arguments_size;
    reader->row = row;
    g_array_set_size(reader->remembered, count - 1);
}

static void define_cfa(struct reader *reader, struct cfa_operation operation)
{
    struct row *row = &reader->row;
    uint8_t opcode = operation.opcode;
    if (opcode != DW_CFA_def_cfa_offset && opcode != DW_CFA_def_cfa_offset_sf) {
        row->cfa_register = operation.source;
        row->cfa_expression = (struct operation){0};
    }
    if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
        row->cfa_offset = operation.number * reader->rows->common->data_alignment;
    else if (opcode != DW_CFA_def_cfa_register)
        row->cfa_offset = operation.number;
}

static void read_operation(struct reader *reader)
{
    const uint8_t *start = reader->program.next;
    struct cfa_operation operation = cfa_read_operation(&reader->program);
    struct operation whole = {start, reader->program.next - start};
    switch (operation.opcode) {
    case DW_CFA_nop:
        break;
    case DW_CFA_set_loc:
        cursor_fail(&reader->program);
        break;
    case DW_CFA_advance_loc:
        advance(reader, operation.number);
        break;
    case DW_CFA_restore:
        restore(reader, operation.column);
        break;
    case DW_CFA_remember_state:
        remember(reader);
        break;
    case DW_CFA_restore_state:
        recall(reader);
        break;
    case DW_CFA_GNU_args_size:
        reader->row.arguments_size = operation.number;
        break;
    case DW_CFA_AARCH64_negate_ra_state:
        reader->row.is_return_signed ^= true;
        break;
    case DW_CFA_def_cfa_expression:
        reader->row.cfa_expression = whole;
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        define_cfa(reader, operation);
        break;
    default:
        reader->row.rules[column_of(reader, operation.column)] = whole;
    }
}

static bool run(struct reader *reader, struct cursor program)
{
    for (reader->program = program; cursor_left(&reader->program);)
        read_operation(reader);
    return !reader->program.failed;
}

struct unwind_rows *unwind_rows_read(const struct eh_entry *entry)
{
    AUTO(unwind_rows) rows = g_new0(struct unwind_rows, 1);
    rows->common = entry->common;
    rows->rows = g_array_new(false, false, sizeof(struct row));
    g_autoptr(GArray) remembered = g_array_new(false, false, sizeof(struct row));
    struct reader reader = {.rows = rows, .row.address = entry->start, .remembered = remembered};
    if (!run(&reader, entry->common->program) || rows->rows->len > 0)
        return NULL;
    rows->initial = reader.row;
    if (!run(&reader, entry->program))
        return NULL;
    g_array_append_val(rows->rows, reader.row);
    return g_steal_pointer(&rows);
}

void unwind_rows_destroy(struct unwind_rows *rows)
{
    g_array_unref(rows->rows);
    g_free(rows);
}

static const struct row *row_at(const struct unwind_rows *rows, size_t index)
{
    return &g_array_index(rows->rows, struct row, index);
}

static size_t find_row(const struct unwind_rows *rows, uint64_t address)
{
    size_t count = SEARCH_COUNT(rows->rows->len, i, row_at(rows, i)->address <= address);
    return count ? count - 1 : 0;
}

bool unwind_rows_is_entry_state(const struct unwind_rows *rows, const struct arch *arch,
                                uint64_t address)
{
    const struct row *row = row_at(rows, find_row(rows, address));
    return !row->cfa_expression.bytes && row->cfa_register == arch->entry_rule.cfa_register &&
           row->cfa_offset == arch->entry_rule.cfa_offset;
}

static bool is_same(struct operation left, struct operation right)
{
    return left.size == right.size && (!left.size || !memcmp(left.bytes, right.bytes, left.size));
}

static void put_operation(GByteArray *program, uint8_t opcode, uint64_t operand)
{
    bytes_put_unsigned(program, opcode, 1);
    bytes_put_uleb(program, operand);
}

static void put_cfa(const struct row *from, const struct row *to, GByteArray *program)
{
    if (to->cfa_expression.bytes) {
        if (!is_same(from->cfa_expression, to->cfa_expression))
            g_byte_array_append(program, to->cfa_expression.bytes, to->cfa_expression.size);
    } else if (from->cfa_expression.bytes || from->cfa_register != to->cfa_register) {
        put_operation(program, DW_CFA_def_cfa, to->cfa_register);
        bytes_put_uleb(program, to->cfa_offset);
    } else if (from->cfa_offset != to->cfa_offset) {
        put_operation(program, DW_CFA_def_cfa_offset, to->cfa_offset);
    }
}

static void put_changes(const struct unwind_rows *rows, const struct row *from,
                        const struct row *to, GByteArray *program)
{
    put_cfa(from, to, program);
    for (size_t i = 0; i < rows->column_count; i++) {
        if (is_same(from->rules[i], to->rules[i]))
            continue;
        if (to->rules[i].bytes)
            g_byte_array_append(program, to->rules[i].bytes, to->rules[i].size);
        else
            put_operation(program, DW_CFA_restore_extended, rows->columns[i]);
    }
    if (from->arguments_size != to->arguments_size)
        put_operation(program, DW_CFA_GNU_args_size, to->arguments_size);
    if (from->is_return_signed != to->is_return_signed)
        bytes_put_unsigned(program, DW_CFA_AARCH64_negate_ra_state, 1);
}

static void put_advance(GByteArray *program, uint64_t steps)
{
    if (steps >= 0x40) {
        unsigned order = steps > UINT16_MAX ? 2 : steps > UINT8_MAX;
        bytes_put_unsigned(program, DW_CFA_advance_loc1 + order, 1);
        bytes_put_unsigned(program, steps, 1 << order);
    } else if (steps > 0) {
        bytes_put_unsigned(program, DW_CFA_advance_loc | steps, 1);
    }
}

void unwind_rows_carry(const struct unwind_rows *rows, const struct arch *arch, const GArray *spans,
                       GByteArray *program)
{
    struct row written = rows->initial;
    const struct row *source = NULL; /* of `written`, unless that was shifted */
    for (size_t i = 0; i < spans->len; i++) {
        const struct assembly_span *span = &g_array_index(spans, struct assembly_span, i);
        if (i == 0)
            written.address = span->address;
        size_t last = find_row(rows, span->origin + (span->is_copy ? span->size - 1 : 0));
        for (size_t index = find_row(rows, span->origin); index <= last; index++) {
            if (row_at(rows, index) == source && !span->stack_shift)
                continue;
            struct row row = *row_at(rows, index);
            source = span->stack_shift ? NULL : row_at(rows, index);
            row.address = span->address + (MAX(row.address, span->origin) - span->origin);
            if (row.cfa_register == arch->stack_pointer)
                row.cfa_offset += span->stack_shift;
            put_advance(program, (row.address - written.address) / rows->common->code_alignment);
            put_changes(rows, &written, &row, program);
            written = row;
        }
    }
}
