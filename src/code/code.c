#include "code/code.h"

#include "base/text.h"

static void free_function(struct function_name *function)
{
    g_free((char *)function->name);
    g_free((char *)function->linkage_name);
    g_free((char *)function->file);
}

static void destroy(struct image *image)
{
    struct code *code = (struct code *)image;
    if (code->origin.release)
        code->origin.release(code->origin.data);
    free_function(&code->function);
    g_clear_pointer(&code->bytes, g_bytes_unref);
    g_clear_pointer(&code->notes, g_array_unref);
    cfi_release(code->cfi);
    source_table_destroy(code->sources);
    g_free(code->stored.source_ids);
    g_free(code);
}

struct code *code_create(enum code_kind kind, uint64_t address, uint64_t size)
{
    struct code *code = g_new(struct code, 1);
    *code = (struct code){.kind = kind, .address = address, .size = size};
    image_init(&code->image, IMAGE_CODE, destroy);
    return code;
}

struct code *code_create_stand_in(enum code_kind kind, const char *module, const char *name)
{
    struct code *code = code_create(kind, 0, 1);
    code_set_function(code, (struct function_name){.name = name});
    code->module = module;
    code->is_complete = true;
    return code;
}

void code_set_function(struct code *code, struct function_name function)
{
    struct function_name old = code->function;
    code->function = function;
    code->function.name = g_strdup(function.name);
    code->function.linkage_name = g_strdup(function.linkage_name);
    code->function.file = g_strdup(function.file);
    free_function(&old);
}

void code_set_tier(struct code *code, const char *word)
{
    const size_t longest = 32;
    if (!word || !*word)
        return;
    for (enum code_kind kind = CODE_JIT; kind < CODE_KIND_COUNT; kind++) {
        if (g_str_equal(word, code_kind_name(kind))) {
            code->kind = kind;
            return;
        }
    }
    g_autofree char *printable = text_printable(word, strnlen(word, longest));
    code->tier = g_intern_string(printable);
}

static void clear_note(void *note)
{
    g_free(((struct code_note *)note)->text);
}

void code_add_note(struct code *code, enum note_kind kind, uint32_t offset, uint32_t size,
                   const char *text)
{
    if (!code->notes) {
        code->notes = g_array_new(false, false, sizeof(struct code_note));
        g_array_set_clear_func(code->notes, clear_note);
    }
    g_array_append_vals(code->notes, &(struct code_note){offset, size, kind, g_strdup(text)}, 1);
}

void code_complete(struct code *code, struct memory live)
{
    if (code->is_complete)
        return;
    code->is_complete = true;
    if (code->origin.fetch)
        code->origin.fetch(code);
    if (code->bytes || !live.read || !code->address || code->size > CODE_MAX_BYTES)
        return;
    g_autofree void *bytes = g_malloc(code->size);
    if (bytes && memory_read(live, code->address, bytes, code->size) == code->size)
        code->bytes = g_bytes_new_take(g_steal_pointer(&bytes), code->size);
}
