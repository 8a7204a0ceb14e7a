#include "buffer.h"

#include <stdlib.h>

/* Keeps every size within the 32-bit fields that will hold it. */
#define SIZE_LIMIT ((size_t)1 << 30)

static bool is_on_heap(const struct buffer *buffer)
{
    return buffer->bytes != (const uint8_t *)buffer->small;
}

void buffer_deinit(struct buffer *buffer)
{
    if (is_on_heap(buffer))
        free(buffer->bytes);
}

bool buffer_grow(struct buffer *buffer, size_t more)
{
    bool allowed = !buffer->failed && more <= SIZE_LIMIT && buffer->size + more <= SIZE_LIMIT;
    size_t capacity = 2 * (buffer->size + more);
    uint8_t *bytes = allowed ? malloc(capacity) : NULL;
    if (!bytes) {
        buffer->failed = true;
        return false;
    }
    memcpy(bytes, buffer->bytes, buffer->size);
    buffer_deinit(buffer);
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

void buffer_put_uleb(struct buffer *buffer, uint64_t value)
{
    for (; value > 0x7f; value >>= 7)
        buffer_put_byte(buffer, value | 0x80);
    buffer_put_byte(buffer, value);
}

void buffer_put_sleb(struct buffer *buffer, int64_t value)
{
    for (; value < -0x40 || value > 0x3f; value >>= 7)
        buffer_put_byte(buffer, value | 0x80);
    buffer_put_byte(buffer, value & 0x7f);
}
