#include "runtime/script/objects.h"

enum {
    LARGEST_TABLE = 16 << 20,
    LONGEST_TEXT = 4096,
};

uint64_t object_read_word(const struct target *target, uint64_t address)
{
    uint64_t value;
    return target_read(target, address, &value, sizeof value) ? value : 0;
}

GBytes *object_read_bytes(const struct target *target, uint64_t address, uint64_t size)
{
    g_autofree void *bytes = size <= LARGEST_TABLE ? g_malloc(size) : NULL;
    if (!bytes || !target_read(target, address, bytes, size))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}

char *object_read_text(const struct target *target, uint64_t address, uint64_t length)
{
    length = MIN(length, LONGEST_TEXT);
    g_autofree char *text = g_malloc0(length + 1);
    return target_read(target, address, text, length) ? g_steal_pointer(&text) : NULL;
}

struct cursor frame_window_read(struct frame_window *window, const struct target *target,
                                uint64_t address)
{
    uint64_t offset = address - window->start;
    if (offset >= window->size || window->size - offset < FRAME_WINDOW_FRAME) {
        offset = address % FRAME_WINDOW_PAGE;
        window->start = address - offset;
        window->size =
            target_read_some(target, window->start, window->bytes, offset + FRAME_WINDOW_FRAME);
    }
    return cursor_over(window->bytes + offset, window->size - MIN(offset, window->size));
}

uint32_t object_set_add(struct object_set *set, uint64_t address)
{
    set->addresses = set->addresses ?: g_array_new(false, false, sizeof address);
    uint32_t *index = id_table_slot(&set->indexes, address, 0);
    if (!*index)
        *index = g_array_append_val(set->addresses, address)->len;
    return *index - 1;
}

void object_set_clear(struct object_set *set)
{
    g_clear_pointer(&set->addresses, g_array_unref);
    id_table_clear(&set->indexes);
    g_free(set->copies);
}

void object_set_read(struct object_set *set, const struct target *target, size_t size)
{
    size_t count = object_set_count(set);
    set->copy_size = size;
    set->copies = g_realloc_n(set->copies, count, size);
    if (count > 0)
        remote_memory_read_all(target, (const uint64_t *)set->addresses->data, count, size,
                               set->copies);
}
