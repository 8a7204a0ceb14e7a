#include "runtime/script/functions.h"

#include "base/containers/id_table.h"
#include "base/lock.h"

enum {
    MOST_FUNCTIONS = 1 << 16 /* a program may make them without end */
};

struct script_functions {
    GMutex lock;
    struct id_table numbers;
    GPtrArray *codes;
    GByteArray *are_doubted; /* for each of those */
    uint32_t first_number;
};

struct script_functions *script_functions_create(void)
{
    struct script_functions *functions = g_new0(struct script_functions, 1);
    functions->codes = g_ptr_array_new_with_free_func(image_release);
    functions->are_doubted = g_byte_array_new();
    functions->first_number = SCRIPT_HIDDEN + 1;
    g_mutex_init(&functions->lock);
    return functions;
}

void script_functions_destroy(struct script_functions *functions)
{
    id_table_clear(&functions->numbers);
    g_ptr_array_unref(functions->codes);
    g_byte_array_unref(functions->are_doubted);
    g_mutex_clear(&functions->lock);
    g_free(functions);
}

uint32_t script_functions_find(struct script_functions *functions, uint64_t address, uint32_t hash)
{
    AUTO_LOCK(&functions->lock);
    uint32_t number = id_table_get(&functions->numbers, address, hash);
    return number && !functions->are_doubted->data[number - functions->first_number]
               ? number
               : SCRIPT_NO_FUNCTION;
}

/* The older half goes. Samples on their way may need the rest. */
static void make_room(struct script_functions *functions)
{
    id_table_clear(&functions->numbers);
    g_ptr_array_remove_range(functions->codes, 0, MOST_FUNCTIONS / 2);
    g_byte_array_remove_range(functions->are_doubted, 0, MOST_FUNCTIONS / 2);
    functions->first_number += MOST_FUNCTIONS / 2;
}

uint32_t script_functions_add(struct script_functions *functions, uint64_t address, uint32_t hash,
                              struct code *code)
{
    if (!code)
        return SCRIPT_NO_FUNCTION;
    AUTO_LOCK(&functions->lock);
    if (functions->codes->len >= MOST_FUNCTIONS)
        make_room(functions);
    uint32_t number = functions->first_number + functions->codes->len;
    g_ptr_array_add(functions->codes, code);
    g_byte_array_append(functions->are_doubted, &(uint8_t){false}, 1);
    return *id_table_slot(&functions->numbers, address, hash) = number;
}

uint32_t script_functions_next(struct script_functions *functions)
{
    AUTO_LOCK(&functions->lock);
    return functions->first_number + functions->codes->len;
}

void script_functions_doubt(struct script_functions *functions, uint32_t first)
{
    AUTO_LOCK(&functions->lock);
    for (size_t i = first - MIN(first, functions->first_number); i < functions->codes->len; i++)
        functions->are_doubted->data[i] = true;
}

struct code *script_functions_get(struct script_functions *functions, uint32_t number)
{
    AUTO_LOCK(&functions->lock);
    uint32_t index = number - functions->first_number;
    return index < functions->codes->len ? image_retain(functions->codes->pdata[index]) : NULL;
}

struct code *script_function_create(const char *module, const char *name, const char *file,
                                    uint32_t line, uint64_t size)
{
    struct code *code = code_create(CODE_INTERPRETED, 0, CLAMP(size, 1, INT32_MAX));
    code_set_function(code,
                      (struct function_name){name, .file = file, .line = line, .is_script = true});
    code->module = module;
    code->is_complete = true;
    return code;
}

void script_function_mark_line(struct code *code, uint32_t position, uint32_t line)
{
    struct source_table *table = code->sources = code->sources ?: source_table_create();
    uint32_t last = table->sources->len;
    if (last && source_table_get(table, last)->line == line)
        return;
    struct source source = {.file = code->function.file, .line = line};
    source_table_mark(table, position, source_table_add(table, source));
}
