/* Reads the fields of a record. A bad one fails the cursor and gives 0. */
#pragma once

#include <glib.h>

#include "base/binary/cursor.h"

/* Most numbers in a column are of one byte, and there are billions. */
static inline uint64_t field_number(struct cursor *cursor)
{
    return cursor_left(cursor) && *cursor->next < 0x80 ? *cursor->next++ : cursor_uleb(cursor);
}

static inline uint64_t field_below(struct cursor *cursor, uint64_t number, uint64_t limit)
{
    if (number < limit)
        return number;
    cursor_fail(cursor);
    return 0;
}

/* `ids` has the profile's id for each of the file's. */
static inline uint32_t field_translate(struct cursor *cursor, const GArray *ids, uint64_t id)
{
    return g_array_index(ids, uint32_t, field_below(cursor, id, ids->len));
}

static inline uint32_t field_optional_id(struct cursor *cursor, const GArray *ids)
{
    return field_translate(cursor, ids, field_number(cursor));
}

static inline uint32_t field_id(struct cursor *cursor, const GArray *ids)
{
    uint32_t id = field_optional_id(cursor, ids);
    if (!id)
        cursor_fail(cursor);
    return id;
}

/* Returns the count of rows. Columns that the record lacks are empty, and further ones skipped. */
static inline uint64_t field_columns(struct cursor *cursor, struct cursor *columns, size_t count)
{
    uint64_t rows = cursor_uleb(cursor);
    for (size_t i = 0; i < count; i++)
        columns[i] = cursor_slice(cursor, cursor_left(cursor) ? cursor_uleb(cursor) : 0);
    return cursor->failed ? 0 : rows;
}

static inline bool field_any_failed(const struct cursor *columns, size_t count)
{
    bool has_failed = false;
    for (size_t i = 0; i < count; i++)
        has_failed |= columns[i].failed;
    return has_failed;
}
