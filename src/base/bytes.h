/* Appends to a byte array what a cursor reads back. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The low `size` bytes of `value`, little-endian. */
void bytes_put_unsigned(GByteArray *bytes, uint64_t value, size_t size);
void bytes_put_uleb(GByteArray *bytes, uint64_t value);
void bytes_put_sleb(GByteArray *bytes, int64_t value);
/* The size as a ULEB128, then the data. */
void bytes_put_counted(GByteArray *bytes, const void *data, size_t size);
