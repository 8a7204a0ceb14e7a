#include "base/binary/cursor.h"

/* Returns the number of bits read; the bits above them in *value are zero. */
static unsigned read_leb(struct cursor *cursor, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
        uint8_t byte = *cursor->next++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return shift + 7;
    }
    cursor_fail(cursor);
    *value = 0;
    return 64;
}

uint64_t cursor_uleb(struct cursor *cursor)
{
    uint64_t value;
    read_leb(cursor, &value);
    return value;
}

int64_t cursor_sleb(struct cursor *cursor)
{
    uint64_t value;
    unsigned bits = read_leb(cursor, &value);
    if (bits < 64 && value >> (bits - 1))
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *nul = memchr(cursor->next, 0, cursor_left(cursor));
    if (!nul) {
        cursor_fail(cursor);
        return "";
    }
    return (const char *)cursor_bytes(cursor, nul + 1 - cursor->next);
}
