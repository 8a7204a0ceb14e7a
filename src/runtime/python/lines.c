#include "runtime/python/lines.h"

#include "base/binary/bytes.h"
#include "base/containers/id_table.h"

/* What follows an entry's first byte, since 3.11. Below the first of these it is one byte. */
enum {
    FIRST_ONE_LINE = 10, /* two bytes; its distance from this is the change of line */
    NO_COLUMNS = 13,
    LONG_FORM = 14,
    NO_LINE = 15,
};

struct builder {
    struct source_table *table;
    const char *file;
    struct id_table ids; /* by line */
    uint32_t offset;
    int64_t line;
};

/* The next `size` bytes are of the present line. */
static void add_range(struct builder *builder, uint32_t size, bool has_line)
{
    uint32_t line = has_line ? CLAMP(builder->line, 0, INT32_MAX) : 0;
    uint32_t *id = id_table_slot(&builder->ids, line, 0);
    if (!*id)
        *id =
            source_table_add(builder->table, (struct source){.file = builder->file, .line = line});
    source_table_mark(builder->table, builder->offset, *id);
    builder->offset += size;
}

/* Six bits in a byte, the lowest first, and a seventh that says that more follow. */
static uint32_t read_number(struct cursor *cursor)
{
    uint32_t number = 0;
    for (unsigned shift = 0, byte = 64; byte & 64 && shift < 32; shift += 6) {
        byte = cursor_u8(cursor);
        number |= (byte & 63) << shift;
    }
    return number;
}

static void read_location(struct builder *builder, struct cursor *cursor)
{
    uint8_t head = cursor_u8(cursor), form = head >> 3 & 15;
    if (form == NO_COLUMNS || form == LONG_FORM) {
        uint32_t change = read_number(cursor);
        builder->line += change & 1 ? -(int64_t)(change >> 1) : change >> 1;
    } else if (form >= FIRST_ONE_LINE && form != NO_LINE) {
        builder->line += form - FIRST_ONE_LINE;
    }
    /* Only an entry's first byte has its top bit set. */
    while (cursor_left(cursor) && *cursor->next < 128)
        cursor->next++;
    add_range(builder, 2 * ((head & 7) + 1), form != NO_LINE);
}

/* In 3.9 the change of line follows its range, and in 3.10 it comes first. */
static void read_pair(struct builder *builder, struct cursor *cursor, unsigned minor)
{
    uint8_t size = cursor_u8(cursor);
    int8_t change = (int8_t)cursor_u8(cursor);
    bool has_line = minor < 10 || change != INT8_MIN;
    builder->line += minor == 10 && has_line ? change : 0;
    add_range(builder, size, has_line);
    builder->line += minor < 10 ? change : 0;
}

struct source_table *python_lines_read(GBytes *table, unsigned minor,
                                       const struct function_name *function)
{
    struct builder builder = {source_table_create(), function->file, .line = function->line};
    for (struct cursor cursor = cursor_of(table); cursor_left(&cursor);) {
        if (minor > 10)
            read_location(&builder, &cursor);
        else
            read_pair(&builder, &cursor, minor);
    }
    add_range(&builder, 0, minor < 10);
    id_table_clear(&builder.ids);
    return builder.table;
}
