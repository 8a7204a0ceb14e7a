#include "runtime/python/objects.h"

#include "runtime/script/objects.h"

enum {
    LONGEST_STRING = 4096,
    MOST_ATTRIBUTES = 128,
    WORD = sizeof(uint64_t),

    TYPE_BASIC_SIZE = 32,
    TYPE_DICT_OFFSET = 288,
    MANAGED_DICT = -24, /* since 3.11, before the object */
    MANAGED_VALUES_3_11 = -32,
    DICT_KEYS = 32,
    DICT_VALUES = 40,
};

/* Instances of a class share its keys, and then have their values apart. */
struct attributes {
    uint64_t keys, values;
};

struct entries {
    uint64_t first_key, count, stride;
};

/* Names and paths are compact: their characters, of one, two or four bytes, follow the header. */
char *python_read_string(const struct interpreter *python, uint64_t string)
{
    const struct python_layout *layout = python_layout_of(python);
    const struct python_offsets *offsets = &layout->offsets;
    unsigned state = object_read_word(&python->target, string + offsets->string_state) >>
                     (layout->is_free_threaded && layout->base.minor > 13 ? 8 : 2);
    size_t width = state & 7,
           length = MIN(object_read_word(&python->target, string + offsets->string_length),
                        LONGEST_STRING);
    bool is_compact = state & 8, is_ascii = state & 16;
    uint64_t start = string + offsets->ascii_data +
                     (is_ascii                  ? 0
                      : layout->base.minor < 12 ? 24
                                                : 16);
    g_autofree uint8_t *bytes = g_malloc(length * width + 1);
    if (!is_compact || !width || width > 4 ||
        !target_read(&python->target, start, bytes, length * width))
        return NULL;
    GString *text = g_string_sized_new(length);
    for (struct cursor units = cursor_over(bytes, length * width); cursor_left(&units);) {
        /* A byte of a path that is no UTF-8 is kept as half a surrogate pair. */
        gunichar unit = cursor_unsigned(&units, width);
        if (unit >> 7 == 0xdc80 >> 7)
            g_string_append_c(text, (char)unit);
        else
            g_string_append_unichar(text, unit && g_unichar_validate(unit) ? unit : 0xfffd);
    }
    return g_string_free(text, false);
}

static struct attributes find_attributes(const struct interpreter *python, uint64_t object)
{
    const struct target *target = &python->target;
    const struct python_offsets *offsets = &python_layout_of(python)->offsets;
    unsigned minor = python->layout->minor;
    uint64_t type = object_read_word(target, object + offsets->object_type);
    uint64_t dict = object_read_word(
        target, object + (minor < 11 ? object_read_word(target, type + TYPE_DICT_OFFSET)
                                     : (uint64_t)MANAGED_DICT));
    uint64_t header = minor > 12 ? WORD : 0; /* of the values */
    if (dict && dict % WORD == 0) {
        uint64_t values = object_read_word(target, dict + DICT_VALUES);
        return (struct attributes){object_read_word(target, dict + DICT_KEYS),
                                   values ? values + header : 0};
    }
    uint64_t values = minor == 11   ? object_read_word(target, object + MANAGED_VALUES_3_11)
                      : minor == 12 ? dict + 1
                                    : object + object_read_word(target, type + TYPE_BASIC_SIZE);
    return (struct attributes){
        object_read_word(target, type + python_layout_of(python)->fixed.type_keys),
        values + header};
}

/* They follow a header and a hash table. Each is a key and a value, perhaps after a hash. */
static struct entries find_entries(const struct interpreter *python, uint64_t keys)
{
    uint8_t bytes[5 * WORD] = {0};
    target_read(&python->target, keys, bytes, sizeof bytes);
    struct cursor header = cursor_over(bytes, sizeof bytes);
    if (python->layout->minor < 11) {
        uint64_t slots = object_word(header, 8);
        return (struct entries){keys + 40 + slots * (slots > INT8_MAX + 1 ? 2 : 1) + WORD,
                                object_word(header, 32), 3 * (uint64_t)WORD};
    }
    uint64_t hash = object_field(header, 10, 1) == 0 ? WORD : 0;
    return (struct entries){keys + 32 + (UINT64_C(1) << object_field(header, 9, 1) % 64) + hash,
                            object_word(header, 24), hash + 2 * (uint64_t)WORD};
}

uint64_t python_read_attribute(const struct interpreter *python, uint64_t object, const char *name)
{
    struct attributes attributes = find_attributes(python, object);
    struct entries entries = find_entries(python, attributes.keys);
    for (uint64_t i = 0; i < MIN(entries.count, MOST_ATTRIBUTES); i++) {
        uint64_t entry = entries.first_key + i * entries.stride;
        g_autofree char *key = python_read_string(python, object_read_word(&python->target, entry));
        if (g_strcmp0(key, name) == 0)
            return object_read_word(
                &python->target, attributes.values ? attributes.values + i * WORD : entry + WORD);
    }
    return 0;
}
