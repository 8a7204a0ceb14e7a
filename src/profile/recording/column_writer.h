/* Rows that are many are stored by column, which compresses far better. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    COLUMN_WRITER_MAX_COLUMNS = 6
};

/* All zeros is an empty one. */
struct column_writer {
    uint32_t rows;
    GByteArray *columns[COLUMN_WRITER_MAX_COLUMNS];
};

static inline GByteArray *column_writer_column(struct column_writer *writer, size_t index)
{
    return writer->columns[index] ?: (writer->columns[index] = g_byte_array_new());
}

/* Adds a row, with a number in each column from `first` on. */
void column_writer_add(struct column_writer *writer, size_t first, const uint64_t *numbers,
                       size_t count);

/* Appends the count of rows and the columns to a record's payload, and starts again. */
void column_writer_move(struct column_writer *writer, GByteArray *payload);

void column_writer_clear(struct column_writer *writer);
