/*
 * The one reader for bytes that come from outside. Reading past the end yields zeros and sets
 * `failed`, which stays set, so a parser reads a whole structure and checks once.
 * Numbers are little-endian, as on every architecture that we support. libjitscope uses this too,
 * so it must not need GLib.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    const uint8_t *start = bytes ? bytes : (const void *)"";
    return (struct cursor){.next = start, .end = start + (bytes ? size : 0)};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->end - cursor->next;
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->next = cursor->end;
    cursor->failed = true;
}

/* Steps over `size` bytes and returns their start, or NULL when there are fewer. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return NULL;
    }
    cursor->next += size;
    return cursor->next - size;
}

/* A cursor over the next `size` bytes. If there are fewer, both cursors fail. */
static inline struct cursor cursor_slice(struct cursor *cursor, uint64_t size)
{
    struct cursor slice = cursor_over(cursor_bytes(cursor, size), size);
    slice.failed = cursor->failed;
    return slice;
}

/* Copies out the next `size` bytes, such as a row of a table. False when there are fewer. */
static inline bool cursor_copy(struct cursor *cursor, void *copy, size_t size)
{
    const uint8_t *bytes = cursor_bytes(cursor, size);
    return bytes && memcpy(copy, bytes, size);
}

/* An unsigned number of `size` bytes, at most 8. */
static inline uint64_t cursor_unsigned(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = cursor_bytes(cursor, size);
    if (bytes && size <= sizeof value)
        memcpy(&value, bytes, size);
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return cursor_unsigned(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return cursor_unsigned(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return cursor_unsigned(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_unsigned(cursor, 8);
}

uint64_t cursor_uleb(struct cursor *cursor);
int64_t cursor_sleb(struct cursor *cursor);

/* A NUL-terminated string inside the bytes; "" on failure. */
const char *cursor_string(struct cursor *cursor);
