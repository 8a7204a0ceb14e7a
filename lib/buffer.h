/*
 * Bytes being put together. They start on the stack and move to the heap when they outgrow it.
 * When memory runs out `failed` is set and stays set, so a writer checks once, at the end.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct buffer {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    bool failed;
    uint64_t small[128];
};

static inline void buffer_init(struct buffer *buffer)
{
    buffer->bytes = (uint8_t *)buffer->small;
    buffer->size = 0;
    buffer->capacity = sizeof buffer->small;
    buffer->failed = false;
}

void buffer_deinit(struct buffer *buffer);
bool buffer_grow(struct buffer *buffer, size_t more);

static inline void buffer_put(struct buffer *buffer, const void *data, size_t size)
{
    if (size > buffer->capacity - buffer->size && !buffer_grow(buffer, size))
        return;
    memcpy(buffer->bytes + buffer->size, data, size);
    buffer->size += size;
}

/* The low `size` bytes of `value`, little-endian. */
static inline void buffer_put_unsigned(struct buffer *buffer, uint64_t value, size_t size)
{
    buffer_put(buffer, &value, size);
}

static inline void buffer_put_byte(struct buffer *buffer, uint8_t byte)
{
    buffer_put(buffer, &byte, 1);
}

static inline void buffer_put_string(struct buffer *buffer, const char *text)
{
    buffer_put(buffer, text, strlen(text) + 1);
}

void buffer_put_uleb(struct buffer *buffer, uint64_t value);
void buffer_put_sleb(struct buffer *buffer, int64_t value);

/* Pads with zeros to a multiple of 8. */
static inline void buffer_align(struct buffer *buffer)
{
    size_t excess = 8 - (-buffer->size & 7);
    buffer_put_unsigned(buffer, 0, 8);
    if (!buffer->failed)
        buffer->size -= excess;
}

/* Fills in the 32-bit length at `offset`: the number of bytes that now follow it. */
static inline void buffer_close_length(struct buffer *buffer, size_t offset)
{
    uint32_t length = buffer->size - offset - sizeof length;
    if (!buffer->failed)
        memcpy(buffer->bytes + offset, &length, sizeof length);
}
