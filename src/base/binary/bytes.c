#include "base/binary/bytes.h"

enum {
    LONGEST_LEB = 10
};

void bytes_put_unsigned(GByteArray *bytes, uint64_t value, size_t size)
{
    g_byte_array_append(bytes, (const uint8_t *)&value, MIN(size, sizeof value));
}

void bytes_put_uleb(GByteArray *bytes, uint64_t value)
{
    uint8_t encoded[LONGEST_LEB];
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        encoded[size++] = value | 0x80;
    encoded[size++] = value;
    g_byte_array_append(bytes, encoded, size);
}

void bytes_put_sleb(GByteArray *bytes, int64_t value)
{
    uint8_t encoded[LONGEST_LEB];
    size_t size = 0;
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        encoded[size++] = value | 0x80;
    encoded[size++] = value & 0x7f;
    g_byte_array_append(bytes, encoded, size);
}

void bytes_put_counted(GByteArray *bytes, const void *data, size_t size)
{
    bytes_put_uleb(bytes, size);
    g_byte_array_append(bytes, data, size);
}
