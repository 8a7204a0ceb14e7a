#include "runtime/python/functions.h"

#include "runtime/python/lines.h"
#include "runtime/python/objects.h"

enum {
    HEAD_SIZE = 192,      /* of a code object, which has the fields that we read */
    STRING_SIZE = 256,    /* of a string, by which two are told apart */
    LINE_TO_VERSION = 24, /* since 3.12: from its first line to a number that no other has had */
};

struct origin {
    GBytes *lines;
    unsigned minor;
};

static GBytes *read_bytes(const struct interpreter *python, uint64_t object)
{
    const struct python_offsets *offsets = &python_layout_of(python)->offsets;
    return object_read_bytes(&python->target, object + offsets->bytes_data,
                             object_read_word(&python->target, object + offsets->bytes_size));
}

static void fetch_lines(struct code *code)
{
    struct origin *origin = code->origin.data;
    code->sources = python_lines_read(origin->lines, origin->minor, &code->function);
    g_clear_pointer(&origin->lines, g_bytes_unref);
}

static void release_origin(void *origin)
{
    g_clear_pointer(&((struct origin *)origin)->lines, g_bytes_unref);
    g_free(origin);
}

static struct code *read_function(const struct interpreter *python, struct cursor head)
{
    const struct python_layout *layout = python_layout_of(python);
    const struct python_offsets *offsets = &layout->offsets;
    g_autofree char *name = python_read_string(python, object_word(head, offsets->code_name));
    g_autofree char *file = python_read_string(python, object_word(head, offsets->code_file));
    if (!name || !file)
        return NULL;
    uint64_t size =
        layout->base.minor > 10
            ? 2 * object_word(head, offsets->bytes_size)
            : object_read_word(&python->target,
                               object_word(head, offsets->code_bytecode) + offsets->bytes_size);
    struct code *code = script_function_create(
        PYTHON_MODULE, name, file, object_field(head, offsets->code_line, sizeof(uint32_t)), size);
    code->is_complete = false;
    struct origin origin = {read_bytes(python, object_word(head, offsets->code_lines)),
                            layout->base.minor};
    code->origin =
        (struct code_origin){fetch_lines, release_origin, g_memdup2(&origin, sizeof origin)};
    return code;
}

static uint32_t hash_string(const struct python_offsets *offsets, const uint8_t *copy,
                            uint32_t hash)
{
    struct cursor string = cursor_over(copy, STRING_SIZE);
    uint64_t length = object_word(string, offsets->string_length);
    cursor_bytes(&string, offsets->ascii_data);
    for (uint64_t i = 0; i < length && cursor_left(&string); i++)
        hash = hash * 31 + cursor_u8(&string);
    return id_table_hash(hash, length);
}

/* Each code object's name, and then its file. */
static uint8_t *read_strings(const struct interpreter *python, const struct object_set *objects)
{
    size_t count = object_set_count(objects);
    const struct python_offsets *offsets = &python_layout_of(python)->offsets;
    g_autofree uint64_t *addresses = g_new(uint64_t, 2 * count);
    for (size_t i = 0; i < count; i++) {
        struct cursor head = object_set_copy(objects, i);
        addresses[2 * i] = object_word(head, offsets->code_name);
        addresses[2 * i + 1] = object_word(head, offsets->code_file);
    }
    uint8_t *strings = g_malloc_n(2 * count, STRING_SIZE);
    remote_memory_read_all(&python->target, addresses, 2 * count, STRING_SIZE, strings);
    return strings;
}

/* `strings` are the object's two, or NULL if its version tells it from others. */
static uint32_t hash_content(const struct python_offsets *offsets, struct cursor head,
                             const uint8_t *strings)
{
    uint32_t hash =
        id_table_hash(object_word(head, offsets->code_name), object_word(head, offsets->code_file));
    hash = id_table_hash(object_word(head, offsets->code_lines) ^ hash,
                         object_field(head, offsets->code_line, sizeof(uint32_t)));
    if (strings)
        return hash_string(offsets, strings + STRING_SIZE, hash_string(offsets, strings, hash));
    return id_table_hash(
        hash, object_field(head, offsets->code_line + LINE_TO_VERSION, sizeof(uint32_t)));
}

static uint32_t identify(const struct interpreter *python, uint64_t object, struct cursor head,
                         const uint8_t *strings)
{

    const struct python_offsets *offsets = &python_layout_of(python)->offsets;
    if (object_word(head, offsets->object_type) !=
        python->bias + python_layout_of(python)->code_type)
        return SCRIPT_NO_FUNCTION;
    /* What runs after an __init__ has that for its name and its file. */
    if (python->layout->minor > 12 &&
        object_word(head, offsets->code_name) == object_word(head, offsets->code_file))
        return SCRIPT_HIDDEN;
    uint32_t hash = hash_content(offsets, head, strings);
    return script_functions_find(python->functions, object, hash)
               ?: script_functions_add(python->functions, object, hash,
                                       read_function(python, head));
}

void python_functions_identify(struct interpreter *python, struct object_set *objects,
                               uint32_t *numbers)
{
    object_set_read(objects, &python->target, HEAD_SIZE);
    g_autofree uint8_t *strings = python->layout->minor < 12 ? read_strings(python, objects) : NULL;
    for (size_t i = 0; i < object_set_count(objects); i++)
        numbers[i] = identify(python, object_set_address(objects, i), object_set_copy(objects, i),
                              strings ? strings + 2 * i * STRING_SIZE : NULL);
}
