#include "runtime/node/code/positions.h"

#include "base/binary/bytes.h"
#include "base/containers/each.h"
#include "base/containers/id_table.h"
#include "runtime/node/code/deopt_points.h"
#include "runtime/node/code/position_table.h"

enum {
    MOST_INLININGS = 4096,
    INLINING_SIZE = 16, /* the position of the call, and which literal the function is */
};

struct inlining {
    bool is_read, is_known;
    struct v8_function function;
    uint32_t caller; /* a source */
};

struct builder {
    const struct v8 *v8;
    struct v8_scripts *scripts;
    const struct v8_function *outer;
    struct source_table *table;
    struct id_table ids; /* of the sources so far */
    uint64_t literals;
    GBytes *calls;
    struct inlining *inlinings;
    size_t inlining_count;
};

static uint32_t source_at(struct builder *builder, struct v8_row row);

static const struct inlining *inlining_at(struct builder *builder, size_t number)
{
    struct inlining *inlining = &builder->inlinings[number];
    if (inlining->is_read)
        return inlining;
    inlining->is_read = true;
    struct cursor entry = cursor_of(builder->calls);
    cursor_bytes(&entry, number * INLINING_SIZE);
    struct v8_row call = v8_row_of(0, cursor_u64(&entry));
    uint32_t literal = cursor_u32(&entry);
    const uint32_t itself = UINT32_MAX;
    if (literal == itself) {
        inlining->function = *builder->outer;
        inlining->function.name.name = g_strdup(builder->outer->name.name);
        inlining->function.name.linkage_name = g_strdup(builder->outer->name.linkage_name);
    }
    uint64_t shared = v8_strengthen(v8_element(builder->v8, builder->literals, literal));
    inlining->is_known = literal == itself || v8_function_read(&inlining->function, builder->v8,
                                                               builder->scripts, shared);
    inlining->caller = call.inlining < (int64_t)number ? source_at(builder, call) : 0;
    return inlining;
}

static uint32_t source_at(struct builder *builder, struct v8_row row)
{
    int64_t number = row.inlining, offset = row.script_offset;
    if (number >= (int64_t)builder->inlining_count)
        return 0;
    const struct inlining *inlining = number < 0 ? NULL : inlining_at(builder, number);
    if (inlining && (!inlining->is_known || !inlining->caller))
        return inlining->caller;
    const struct v8_function *function = inlining ? &inlining->function : builder->outer;
    struct v8_place place = {.file = function->name.file};
    if (offset >= function->start && offset <= function->end)
        place = v8_script_locate(function->script, offset);

    uint32_t *id =
        id_table_slot(&builder->ids, (uintptr_t)place.file ^ (uint64_t)number << 48, place.line);
    if (!*id) {
        struct source source = {.file = place.file, .line = place.line};
        if (inlining) {
            source.function = function->name;
            source.caller = inlining->caller;
        }
        *id = source_table_add(builder->table, source);
    }
    return *id;
}

static void builder_clear(struct builder *builder)
{
    for (size_t i = 0; i < builder->inlining_count; i++)
        v8_function_clear(&builder->inlinings[i].function);
    g_free(builder->inlinings);
    g_clear_pointer(&builder->calls, g_bytes_unref);
    id_table_clear(&builder->ids);
}

static void read_inlinings(struct builder *builder, const struct v8_piece *piece)
{
    const struct v8 *v8 = builder->v8;
    builder->literals = v8_piece_deopt_field(v8, piece, v8->layout->deopt.literals);
    builder->calls = v8_bytes(v8, v8_piece_deopt_field(v8, piece, v8->layout->deopt.inlinings));
    size_t count = builder->calls ? g_bytes_get_size(builder->calls) / INLINING_SIZE : 0;
    builder->inlining_count = MIN(count, MOST_INLININGS);
    builder->inlinings = g_new0(struct inlining, builder->inlining_count);
}

struct source_table *v8_positions_read(const struct v8 *v8, struct v8_scripts *scripts,
                                       const struct v8_piece *piece,
                                       const struct v8_function *function, GBytes *instructions)
{
    g_autoptr(GArray) rows = v8_position_table_read(v8, piece, instructions);
    if (piece->kind > V8_PIECE_BASELINE && runtime_options(v8->process->host)->explains)
        v8_deopt_points_add_exits(rows, v8, piece);
    if (rows->len == 0)
        return NULL;
    AUTO_CLEAR(builder) builder = {v8, scripts, function, .table = source_table_create()};
    if (piece->kind > V8_PIECE_BASELINE)
        read_inlinings(&builder, piece);
    FOR_EACH_IN (rows, struct v8_row, row) {
        bool is_known = row->script_offset >= 0 || row->inlining >= 0;
        source_table_mark(builder.table, row->offset, is_known ? source_at(&builder, *row) : 0);
    }
    return builder.table;
}
