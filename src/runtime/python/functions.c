#include "runtime/python/functions.h"

#include "base/binary/cursor.h"
#include "base/containers/id_table.h"
#include "base/lock.h"
#include "runtime/python/lines.h"
#include "target/remote_memory.h"

enum {
    HEAD_SIZE = 192,      /* of a code object, which has the fields that we read */
    STRING_SIZE = 256,    /* of a string, by which two are told apart */
    LINE_TO_VERSION = 24, /* since 3.12: from its first line to a number that no other has had */
    LONGEST_STRING = 4096,
    LARGEST_TABLE = 16 << 20,
    MOST_FUNCTIONS = 1 << 16, /* a program may make them without end */
};

struct python_functions {
    const struct python *python;
    GMutex lock;
    struct id_table numbers; /* by address and content */
    GPtrArray *codes;
    uint32_t first_number;
};

struct origin {
    GBytes *lines;
    unsigned minor;
};

struct python_functions *python_functions_create(const struct python *python)
{
    struct python_functions *functions = g_new(struct python_functions, 1);
    *functions =
        (struct python_functions){python, .codes = g_ptr_array_new_with_free_func(image_release),
                                  .first_number = PYTHON_HIDDEN + 1};
    g_mutex_init(&functions->lock);
    return functions;
}

void python_functions_destroy(struct python_functions *functions)
{
    id_table_clear(&functions->numbers);
    g_ptr_array_unref(functions->codes);
    g_mutex_clear(&functions->lock);
    g_free(functions);
}

static uint64_t field(struct cursor object, int32_t offset, size_t size)
{
    cursor_bytes(&object, offset);
    return cursor_unsigned(&object, size);
}

static uint64_t word(struct cursor object, int32_t offset)
{
    return field(object, offset, sizeof(uint64_t));
}

static uint64_t read_word(const struct python *python, uint64_t address)
{
    uint64_t value;
    return target_read(&python->target, address, &value, sizeof value) ? value : 0;
}

/* Names and paths are compact: their characters, of one, two or four bytes, follow the header. */
static char *read_string(const struct python *python, uint64_t string)
{
    const struct python_layout *layout = &python->layout;
    const struct python_offsets *offsets = &layout->offsets;
    unsigned state = read_word(python, string + offsets->string_state) >>
                     (layout->is_free_threaded && layout->minor > 13 ? 8 : 2);
    size_t width = state & 7,
           length = MIN(read_word(python, string + offsets->string_length), LONGEST_STRING);
    bool is_compact = state & 8, is_ascii = state & 16;
    uint64_t start = string + offsets->ascii_data + (is_ascii ? 0 : layout->minor < 12 ? 24 : 16);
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

static GBytes *read_bytes(const struct python *python, uint64_t object)
{
    const struct python_offsets *offsets = &python->layout.offsets;
    uint64_t size = read_word(python, object + offsets->bytes_size);
    g_autofree void *bytes = size <= LARGEST_TABLE ? g_malloc(size) : NULL;
    if (!bytes || !target_read(&python->target, object + offsets->bytes_data, bytes, size))
        return NULL;
    return g_bytes_new_take(g_steal_pointer(&bytes), size);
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

static struct code *read_function(const struct python *python, struct cursor head)
{
    const struct python_layout *layout = &python->layout;
    const struct python_offsets *offsets = &layout->offsets;
    g_autofree char *name = read_string(python, word(head, offsets->code_name));
    g_autofree char *file = read_string(python, word(head, offsets->code_file));
    if (!name || !file)
        return NULL;
    uint64_t size =
        layout->minor > 10
            ? 2 * word(head, offsets->bytes_size)
            : read_word(python, word(head, offsets->code_bytecode) + offsets->bytes_size);
    struct code *code = code_create(CODE_INTERPRETED, 0, CLAMP(size, 1, UINT32_MAX));
    uint32_t line = field(head, offsets->code_line, sizeof line);
    code_set_function(code,
                      (struct function_name){name, .file = file, .line = line, .is_script = true});
    code->module = PYTHON_MODULE;
    struct origin origin = {read_bytes(python, word(head, offsets->code_lines)), layout->minor};
    code->origin =
        (struct code_origin){fetch_lines, release_origin, g_memdup2(&origin, sizeof origin)};
    return code;
}

static uint32_t hash_string(const struct python_offsets *offsets, const uint8_t *copy,
                            uint32_t hash)
{
    struct cursor string = cursor_over(copy, STRING_SIZE);
    uint64_t length = word(string, offsets->string_length);
    cursor_bytes(&string, offsets->ascii_data);
    for (uint64_t i = 0; i < length && cursor_left(&string); i++)
        hash = hash * 31 + cursor_u8(&string);
    return id_table_hash(hash, length);
}

/* Each code object's name, and then its file. */
static uint8_t *read_strings(const struct python *python, const uint8_t *heads, size_t count)
{
    const struct python_offsets *offsets = &python->layout.offsets;
    g_autofree uint64_t *addresses = g_new(uint64_t, 2 * count);
    for (size_t i = 0; i < count; i++) {
        struct cursor head = cursor_over(heads + i * HEAD_SIZE, HEAD_SIZE);
        addresses[2 * i] = word(head, offsets->code_name);
        addresses[2 * i + 1] = word(head, offsets->code_file);
    }
    uint8_t *strings = g_malloc_n(2 * count, STRING_SIZE);
    remote_memory_read_all(&python->target, addresses, 2 * count, STRING_SIZE, strings);
    return strings;
}

/* `strings` are the object's two, or NULL if its version tells it from others. */
static uint32_t hash_content(const struct python_offsets *offsets, struct cursor head,
                             const uint8_t *strings)
{
    uint32_t hash = id_table_hash(word(head, offsets->code_name), word(head, offsets->code_file));
    hash = id_table_hash(word(head, offsets->code_lines) ^ hash,
                         field(head, offsets->code_line, sizeof(uint32_t)));
    if (strings)
        return hash_string(offsets, strings + STRING_SIZE, hash_string(offsets, strings, hash));
    return id_table_hash(hash, field(head, offsets->code_line + LINE_TO_VERSION, sizeof(uint32_t)));
}

static uint32_t identify(struct python_functions *functions, uint64_t object, struct cursor head,
                         const uint8_t *strings)
{
    const struct python *python = functions->python;
    const struct python_offsets *offsets = &python->layout.offsets;
    if (word(head, offsets->object_type) != python->bias + python->layout.code_type)
        return PYTHON_NO_CODE;
    /* What runs after an __init__ has that for its name and its file. */
    if (python->layout.minor > 12 &&
        word(head, offsets->code_name) == word(head, offsets->code_file))
        return PYTHON_HIDDEN;
    uint32_t hash = hash_content(offsets, head, strings);
    uint32_t number = id_table_get(&functions->numbers, object, hash);
    struct code *code = number ? NULL : read_function(python, head);
    if (code) {
        number = *id_table_slot(&functions->numbers, object, hash) =
            functions->first_number + functions->codes->len;
        g_ptr_array_add(functions->codes, code);
    }
    return number;
}

/* The older half goes. Samples on their way may need the rest. */
static void make_room(struct python_functions *functions)
{
    id_table_clear(&functions->numbers);
    g_ptr_array_remove_range(functions->codes, 0, MOST_FUNCTIONS / 2);
    functions->first_number += MOST_FUNCTIONS / 2;
}

void python_functions_identify(struct python_functions *functions, const uint64_t *objects,
                               size_t count, uint32_t *numbers)
{
    const struct python *python = functions->python;
    g_autofree uint8_t *heads = g_malloc_n(count, HEAD_SIZE);
    remote_memory_read_all(&python->target, objects, count, HEAD_SIZE, heads);
    g_autofree uint8_t *strings =
        python->layout.minor < 12 ? read_strings(python, heads, count) : NULL;
    AUTO_LOCK(&functions->lock);
    if (functions->codes->len >= MOST_FUNCTIONS)
        make_room(functions);
    for (size_t i = 0; i < count; i++)
        numbers[i] = identify(functions, objects[i], cursor_over(heads + i * HEAD_SIZE, HEAD_SIZE),
                              strings ? strings + 2 * i * STRING_SIZE : NULL);
}

struct code *python_functions_get(struct python_functions *functions, uint32_t number)
{
    AUTO_LOCK(&functions->lock);
    uint32_t index = number - functions->first_number;
    return index < functions->codes->len ? image_retain(functions->codes->pdata[index]) : NULL;
}
