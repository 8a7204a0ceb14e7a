#include "profile/recording/column_writer.h"

#include "base/binary/bytes.h"

void column_writer_add(struct column_writer *writer, size_t first, const uint64_t *numbers,
                       size_t count)
{
    writer->rows++;
    for (size_t i = 0; i < count; i++)
        bytes_put_uleb(column_writer_column(writer, first + i), numbers[i]);
}

void column_writer_move(struct column_writer *writer, GByteArray *payload)
{
    bytes_put_uleb(payload, writer->rows);
    for (size_t i = 0; i < COLUMN_WRITER_MAX_COLUMNS && writer->columns[i]; i++) {
        bytes_put_counted(payload, writer->columns[i]->data, writer->columns[i]->len);
        g_byte_array_set_size(writer->columns[i], 0);
    }
    writer->rows = 0;
}

void column_writer_clear(struct column_writer *writer)
{
    for (size_t i = 0; i < COLUMN_WRITER_MAX_COLUMNS; i++)
        g_clear_pointer(&writer->columns[i], g_byte_array_unref);
}
