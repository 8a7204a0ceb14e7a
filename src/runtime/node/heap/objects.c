#include "runtime/node/heap/objects.h"

enum {
    LARGEST_COPY = 64 << 20
};

int32_t v8_type(const struct v8 *v8, uint64_t object)
{
    uint64_t map = v8_field(v8, object, 0);
    /* A collection that moves an object puts the new address there, and leaves the other fields. */
    if (map % V8_WORD == 0)
        map = v8_field(v8, map + 1, 0);
    if (!v8_is_object(map))
        return INT32_MIN;
    uint16_t type;
    size_t got = remote_memory_read(v8->process->memory, map - 1 + V8_MAP_TYPE, &type, sizeof type);
    return got == sizeof type ? type : INT32_MIN;
}

uint32_t v8_length(const struct v8 *v8, uint64_t array)
{
    uint64_t word = v8_field(v8, array, V8_ARRAY_LENGTH);
    return (uint32_t)word == 0 ? MAX(v8_smi(word), 0) : 0;
}

uint64_t v8_element(const struct v8 *v8, uint64_t array, uint32_t index)
{
    if (index >= v8_length(v8, array))
        return 0;
    return v8_field(v8, array, V8_ARRAY_DATA + (int64_t)index * V8_WORD);
}

GBytes *v8_bytes(const struct v8 *v8, uint64_t array)
{
    return v8_copy(v8, array - 1 + V8_ARRAY_DATA, v8_length(v8, array));
}

GArray *v8_referents(const struct v8 *v8, uint64_t address, uint32_t count)
{
    GArray *objects = g_array_new(false, false, sizeof(uint64_t));
    g_autoptr(GBytes) references = v8_copy(v8, address, (size_t)count * V8_WORD);
    for (size_t i = 0; references && i < count; i++) {
        uint64_t object = v8_strengthen(((const uint64_t *)g_bytes_get_data(references, NULL))[i]);
        if (v8_is_object(object))
            g_array_append_val(objects, object);
    }
    return objects;
}

GBytes *v8_copy(const struct v8 *v8, uint64_t address, size_t size)
{
    if (size == 0 || size > LARGEST_COPY)
        return NULL;
    g_autofree void *bytes = g_malloc(size);
    if (remote_memory_read(v8->process->memory, address, bytes, size) != size)
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
}
