/* Appends to a byte array what a cursor reads back. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "base/binary/cursor.h"

/* The low `size` bytes of `value`, little-endian. */
void bytes_put_unsigned(GByteArray *bytes, uint64_t value, size_t size);
void bytes_put_uleb(GByteArray *bytes, uint64_t value);
void bytes_put_sleb(GByteArray *bytes, int64_t value);
/* The size as a ULEB128, then the data. */
void bytes_put_counted(GByteArray *bytes, const void *data, size_t size);

/* For reading. NULL counts as no bytes. */
static inline struct cursor cursor_of(GBytes *bytes)
{
    size_t size = 0;
    const void *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    return cursor_over(data, size);
}
