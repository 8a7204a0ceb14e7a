#include "runtime/luajit/functions.h"

#include <string.h>

#include "base/binary/bytes.h"
#include "runtime/luajit/function_names.h"
#include "runtime/luajit/layout.h"
#include "runtime/script/objects.h"

enum {
    PAGE = 4096,
    LONGEST_BYTECODE = 16 * PAGE,
    LONGEST_CHUNK_NAME = 4096,
    SHOWN_OF_SOURCE = 40,
    MAX_REMEMBERED = 1 << 16,
};

struct function {
    uint64_t address;
    struct luajit_prototype prototype;
    struct code *code;
    uint64_t checked; /* the epoch */
};

struct luajit_functions {
    struct address_space *space;
    struct luajit_names *names;
    struct range_map *by_bytecode;
    size_t count;
    struct id_table misses; /* addresses that are in no function, to the epoch when we looked */
    uint32_t epoch;
};

static void clear_function(void *function)
{
    image_release(((struct function *)function)->code);
}

static void release_function(void *function)
{
    g_rc_box_release_full(function, clear_function);
}

struct luajit_functions *luajit_functions_create(struct address_space *space)
{
    struct luajit_functions *functions = g_new(struct luajit_functions, 1);
    *functions = (struct luajit_functions){
        .space = space,
        .names = luajit_names_create(space->target),
        .by_bytecode = range_map_create(g_rc_box_acquire, release_function),
        .epoch = 1,
    };
    return functions;
}

void luajit_functions_destroy(struct luajit_functions *functions)
{
    luajit_names_destroy(functions->names);
    range_map_destroy(functions->by_bytecode);
    id_table_clear(&functions->misses);
    g_free(functions);
}

static void forget(struct luajit_functions *functions, uint64_t start, uint64_t end)
{
    for (const struct range *range = range_map_next(functions->by_bytecode, start);
         range && range->start < end; range = range_map_next(functions->by_bytecode, range->end))
        g_ptr_array_add(functions->space->displaced,
                        image_retain(((struct function *)range->value)->code));
    range_map_remove(functions->by_bytecode, start, end);
}

void luajit_functions_doubt(struct luajit_functions *functions)
{
    functions->epoch++;
    if (functions->count + functions->misses.count > MAX_REMEMBERED) {
        forget(functions, 0, UINT64_MAX);
        id_table_clear(&functions->misses);
        functions->count = 0;
    }
}

static uint64_t bytecode_end(uint64_t address, const struct luajit_prototype *prototype)
{
    return address + sizeof *prototype +
           (uint64_t)prototype->instruction_count * LUAJIT_INSTRUCTION_SIZE;
}

/* A prototype points into itself, which nothing else is likely to do in just this way. */
static bool is_prototype(uint64_t address, const struct luajit_prototype *prototype)
{
    return prototype->type == LUAJIT_PROTOTYPE && prototype->instruction_count > 0 &&
           prototype->constants >= bytecode_end(address, prototype) &&
           prototype->upvalues == prototype->constants + prototype->number_count * sizeof(double) &&
           prototype->upvalues - address <= prototype->size;
}

/* Looks back from a bytecode for the header before it. Returns its address, or 0. */
static uint64_t find_prototype(const struct target *target, uint64_t pc,
                               struct luajit_prototype *prototype)
{
    uint8_t bytes[PAGE + sizeof *prototype];
    for (uint64_t page = pc - pc % PAGE; pc - page < LONGEST_BYTECODE; page -= PAGE) {
        size_t size = MIN(sizeof bytes, pc - page);
        if (!target_read(target, page, bytes, size))
            return 0;
        for (ptrdiff_t at = (size & ~7) - sizeof *prototype; at >= 0; at -= 8) {
            if (bytes[at + offsetof(struct luajit_prototype, type)] != LUAJIT_PROTOTYPE)
                continue;
            memcpy(prototype, bytes + at, sizeof *prototype);
            if (is_prototype(page + at, prototype))
                return pc < bytecode_end(page + at, prototype) ? page + at : 0;
        }
    }
    return 0;
}

static char *read_string(const struct target *target, uint64_t address)
{
    struct luajit_string header;
    char text[LONGEST_CHUNK_NAME];
    if (!target_read(target, address, &header, sizeof header) || header.type != LUAJIT_STRING)
        return NULL;
    size_t length = MIN(header.length, sizeof text);
    return target_read(target, address + sizeof header, text, length) ? g_strndup(text, length)
                                                                      : NULL;
}

/* A chunk's name is "@file", "=name", or the source itself. */
static void name_function(struct luajit_functions *functions, const char *chunk,
                          uint32_t first_line, struct code *code)
{
    g_autofree char *name = NULL, *excerpt = NULL;
    const char *file = chunk + 1;
    if (*chunk == '@') {
        name = luajit_names_find(functions->names, file, first_line);
        file = luajit_names_locate(functions->names, file) ?: file;
    } else if (*chunk != '=') {
        int length = MIN(strcspn(chunk, "\r\n"), SHOWN_OF_SOURCE);
        excerpt = g_strdup_printf("[string \"%.*s%s\"]", length, chunk, chunk[length] ? "..." : "");
        file = excerpt;
    }
    code_set_function(code, (struct function_name){name ?: "function", .file = file,
                                                   .line = first_line, .is_script = true});
}

/* Each bytecode but the first has an offset from the first line, as wide as the last needs. */
static void read_lines(const struct target *target, const struct luajit_prototype *prototype,
                       struct code *code)
{
    size_t width = prototype->line_count < 1 << 8 ? 1 : prototype->line_count < 1 << 16 ? 2 : 4;
    size_t count = MIN(prototype->instruction_count, LONGEST_BYTECODE), size = (count - 1) * width;
    g_autofree void *bytes = g_malloc(size);
    if (!prototype->lines || !target_read(target, prototype->lines, bytes, size))
        return;
    code->sources = source_table_create();
    struct cursor cursor = cursor_over(bytes, size);
    for (uint32_t index = 0, last = UINT32_MAX; index < count; index++) {
        uint32_t line = prototype->first_line + (index ? cursor_unsigned(&cursor, width) : 0);
        struct source source = {.file = code->function.file, .line = line};
        if (line != last)
            source_table_mark(code->sources, index, source_table_add(code->sources, source));
        last = line;
    }
}

static void release_bytecode(void *bytes)
{
    g_bytes_unref(bytes);
}

uint32_t luajit_function_instruction(const struct code *function, uint64_t index)
{
    GBytes *bytes = function->origin.release == release_bytecode ? function->origin.data : NULL;
    return object_field(cursor_of(bytes), (int32_t)(index * LUAJIT_INSTRUCTION_SIZE),
                        LUAJIT_INSTRUCTION_SIZE);
}

static struct function *learn(struct luajit_functions *functions, uint64_t pc)
{
    const struct target *target = functions->space->target;
    struct luajit_prototype prototype;
    uint64_t address = find_prototype(target, pc, &prototype);
    g_autofree char *chunk = address ? read_string(target, prototype.chunk_name) : NULL;
    if (!chunk)
        return NULL;
    struct code *code = code_create(CODE_INTERPRETED, 0, prototype.instruction_count);
    code->module = LUAJIT_MODULE;
    code->is_complete = true;
    name_function(functions, chunk, prototype.first_line, code);
    if (prototype.first_line == 0 && prototype.lines) {
        struct function_name whole = code->function;
        whole.name = "main chunk";
        code_set_function(code, whole);
    }
    read_lines(target, &prototype, code);
    code->origin.release = release_bytecode;
    code->origin.data =
        object_read_bytes(target, address + sizeof prototype, code->size * LUAJIT_INSTRUCTION_SIZE);

    struct function *function = g_rc_box_new(struct function);
    *function = (struct function){address, prototype, code, functions->epoch};
    uint64_t start = address + sizeof prototype, end = bytecode_end(address, &prototype);
    forget(functions, start, end);
    range_map_insert(functions->by_bytecode, start, end, function);
    release_function(function);
    functions->count++;
    return range_map_find(functions->by_bytecode, start)->value;
}

/* A function that has gone with its whole heap was still there when the sample was taken. */
static bool is_current(const struct luajit_functions *functions, struct function *function)
{
    const struct luajit_prototype *was = &function->prototype;
    struct luajit_prototype now;
    if (function->checked == functions->epoch ||
        !target_read(functions->space->target, function->address, &now, sizeof now))
        return true;
    function->checked = functions->epoch;
    return now.type == was->type && now.instruction_count == was->instruction_count &&
           now.chunk_name == was->chunk_name && now.first_line == was->first_line;
}

static struct function *find(struct luajit_functions *functions, uint64_t pc)
{
    enum {
        EPOCHS_OF_MISS = 64
    };
    const struct range *known = range_map_find(functions->by_bytecode, pc);
    if (known && is_current(functions, known->value))
        return known->value;
    if (known)
        forget(functions, known->start, known->end);
    uint32_t missed = id_table_get(&functions->misses, pc, 0);
    if (missed && functions->epoch - missed < EPOCHS_OF_MISS)
        return NULL;
    struct function *function = learn(functions, pc);
    if (!function)
        *id_table_slot(&functions->misses, pc, 0) = functions->epoch;
    return function;
}

bool luajit_functions_locate(struct luajit_functions *functions, uint64_t address,
                             struct luajit_place *place)
{
    const struct function *function =
        address % LUAJIT_INSTRUCTION_SIZE == 0 ? find(functions, address) : NULL;
    if (!function)
        return false;
    const struct source_table *sources = function->code->sources;
    place->function = function->code;
    place->index =
        (address - function->address - sizeof function->prototype) / LUAJIT_INSTRUCTION_SIZE;
    uint32_t source = source_table_find(sources, place->index);
    place->line = source ? source_table_get(sources, source)->line : 0;
    return true;
}
