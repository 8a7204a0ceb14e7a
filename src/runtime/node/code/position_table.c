#include "runtime/node/code/position_table.h"

#include "arch/instruction.h"
#include "base/binary/bytes.h"
#include "runtime/node/code/deopt_points.h"
#include "runtime/node/heap/statics.h"

enum {
    FIRST_PLAIN_BYTECODE = 4 /* those before are prefixes that widen the operands */
};

static int64_t unzigzag(uint64_t bits)
{
    return (int64_t)(bits >> 1 ^ -(bits & 1));
}

/* Each row is two changes. The first also carries flags, and starts before the first byte. */
static GArray *read_rows(const struct v8 *v8, uint64_t table, uint64_t code_size)
{
    GArray *rows = g_array_new(false, false, sizeof(struct v8_row));
    g_autoptr(GBytes) bytes = v8_bytes(v8, table);
    uint64_t offset = -1, position = 0;
    for (struct cursor cursor = cursor_of(bytes); cursor_left(&cursor);) {
        offset += cursor_uleb(&cursor) >> (v8->layout->release.positions_have_two_flags ? 2 : 1);
        position += unzigzag(cursor_uleb(&cursor));
        if (cursor.failed || offset + 1 > code_size + 1)
            return g_array_set_size(rows, 0);
        g_array_append_vals(rows, (struct v8_row[]){v8_row_of(MAX((int64_t)offset, 0), position)},
                            1);
    }
    return rows;
}

static GArray *read_bytecode_rows(const struct v8 *v8, uint64_t bytecode)
{
    uint64_t table = v8_field(v8, bytecode, v8->layout->release.bytecode_positions);
    return read_rows(v8, table, v8_length(v8, bytecode));
}

static size_t bytecode_length(struct v8_bytecode_sizes sizes, struct cursor at)
{
    uint8_t first = cursor_u8(&at);
    size_t width = first < FIRST_PLAIN_BYTECODE ? 1 + first % 2 : 0;
    uint8_t operation = width ? cursor_u8(&at) : first;
    return operation < sizes.count ? sizes.table[width * sizes.count + operation] + (width > 0) : 0;
}

/* Baseline code lists how long its prologue is, and then the instructions of each bytecode. */
static GArray *read_baseline_rows(const struct v8 *v8, const struct v8_piece *piece)
{
    const struct v8_layout *layout = v8->layout;
    struct v8_bytecode_sizes sizes = v8_find_bytecode_sizes(v8);
    GArray *rows = read_bytecode_rows(v8, piece->bytecode);
    g_autoptr(GBytes) lengths =
        v8_bytes(v8, v8_field(v8, piece->object, layout->release.code.positions));
    g_autoptr(GBytes) bytecode =
        v8_copy(v8, piece->bytecode - 1 + layout->bytecode_start, v8_length(v8, piece->bytecode));
    struct cursor next_length = cursor_of(lengths), next_bytecode = cursor_of(bytecode);
    uint64_t instructions = cursor_uleb(&next_length), offset = 0;
    size_t row = 0;
    while (cursor_left(&next_length) && !next_bytecode.failed) {
        /* The first row is the function's entry, which is the prologue. */
        for (; row < rows->len && g_array_index(rows, struct v8_row, row).offset <= offset; row++)
            g_array_index(rows, struct v8_row, row).offset = row ? instructions : 0;
        size_t length = bytecode_length(sizes, next_bytecode);
        cursor_bytes(&next_bytecode, length ?: SIZE_MAX);
        offset += length;
        instructions += cursor_uleb(&next_length);
    }
    bool has_agreed = !next_bytecode.failed && !cursor_left(&next_bytecode);
    return g_array_set_size(rows, has_agreed ? row : 0);
}

/* Slow paths and exits follow the last position, and have none of their own. */
static uint32_t end_of_run(const struct v8_piece *piece, GBytes *instructions, uint32_t offset)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(instructions, &size);
    struct instruction step;
    while (offset < size && arch_host()->instruction_set->decode(bytes + offset, size - offset,
                                                                 piece->start + offset, &step)) {
        offset += step.length;
        if (!instruction_falls_through(&step))
            break;
    }
    return offset;
}

GArray *v8_position_table_read(const struct v8 *v8, const struct v8_piece *piece,
                               GBytes *instructions)
{
    if (piece->kind == V8_PIECE_BYTECODE)
        return read_bytecode_rows(v8, piece->object);
    if (piece->kind == V8_PIECE_BASELINE)
        return read_baseline_rows(v8, piece);
    uint64_t table = v8_field(v8, piece->object, v8->layout->release.code.positions);
    GArray *rows = read_rows(v8, table, instructions ? piece->size : 0);
    if (rows->len > 0 && instructions) {
        uint32_t last = g_array_index(rows, struct v8_row, rows->len - 1).offset;
        g_array_append_vals(rows, &(struct v8_row){end_of_run(piece, instructions, last), -1, -1},
                            1);
    } else if (piece->kind == V8_PIECE_MAGLEV && instructions) {
        v8_deopt_points_add_rows(rows, v8, piece, instructions);
    }
    return rows;
}
