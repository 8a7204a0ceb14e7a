/* Reads the objects of a running interpreter with few system calls. Any thread may call these. */
#pragma once

#include "base/binary/cursor.h"
#include "base/containers/id_table.h"
#include "runtime/script/interpreter.h"

/* A number in a copy of an object, or 0 if the copy is too short. */
static inline uint64_t object_field(struct cursor object, int32_t offset, size_t size)
{
    cursor_bytes(&object, offset);
    return cursor_unsigned(&object, size);
}

static inline uint64_t object_word(struct cursor object, int32_t offset)
{
    return object_field(object, offset, sizeof(uint64_t));
}

/* 0 if it cannot be read. */
uint64_t object_read_word(const struct target *target, uint64_t address);

/* NULL if they cannot be read, or are too many for a table of one function's. */
GBytes *object_read_bytes(const struct target *target, uint64_t address, uint64_t size);

/* Likewise. A very long text is cut. */
char *object_read_text(const struct target *target, uint64_t address, uint64_t length);

enum {
    FRAME_WINDOW_PAGE = 4096,
    FRAME_WINDOW_FRAME = 112, /* has the fields that we read of any interpreter's frame */
};

/* Most frames lie just above their callers, so it reads from the start of a frame's page. */
struct frame_window {
    uint64_t start;
    size_t size;
    uint8_t bytes[FRAME_WINDOW_PAGE + FRAME_WINDOW_FRAME];
};

/* The copy lasts until the next call. */
struct cursor frame_window_read(struct frame_window *window, const struct target *target,
                                uint64_t address);

/* The distinct objects that a stack's frames refer to, and copies of their first bytes. */
struct object_set {
    GArray *addresses;
    struct id_table indexes;
    uint8_t *copies;
    size_t copy_size;
};

/* All zeros is an empty set. Returns the object's index. */
uint32_t object_set_add(struct object_set *set, uint64_t address);
void object_set_clear(struct object_set *set);

static inline size_t object_set_count(const struct object_set *set)
{
    return set->addresses ? set->addresses->len : 0;
}

static inline uint64_t object_set_address(const struct object_set *set, size_t index)
{
    return g_array_index(set->addresses, uint64_t, index);
}

/* Copies them all at once. What cannot be read is zeros. */
void object_set_read(struct object_set *set, const struct target *target, size_t size);

static inline struct cursor object_set_copy(const struct object_set *set, size_t index)
{
    return cursor_over(set->copies + index * set->copy_size, set->copy_size);
}
