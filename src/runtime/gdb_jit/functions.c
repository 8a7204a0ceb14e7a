#include "runtime/gdb_jit/functions.h"

#include <inttypes.h>

#include "base/containers/search.h"
#include "code/elf/parts.h"
#include "code/symbols.h"
#include "runtime/gdb_jit/names.h"
#include "runtime/gdb_jit/tables.h"

enum {
    LONGEST_PADDING = 15
};

struct origin {
    struct gdb_jit_object *object;
    const struct gdb_jit_text *text;
};

static void note_relocations(struct code *code, const struct gdb_jit_text *text)
{
    uint64_t start = code->address - text->address;
    size_t count = text->relocations->len;
    for (size_t i = SEARCH_COUNT(count, j, gdb_jit_text_relocation(text, j)->offset < start);
         i < count && gdb_jit_text_relocation(text, i)->offset - start < code->size; i++) {
        const struct gdb_jit_relocation *relocation = gdb_jit_text_relocation(text, i);
        g_autofree char *demangled = symbol_demangle(relocation->symbol);
        if (*relocation->symbol)
            code_add_note(code, NOTE_COMMENT, relocation->offset - start, relocation->size,
                          demangled ?: relocation->symbol);
        if (gdb_jit_text_is_pending(text, relocation))
            code_add_note(code, NOTE_COMMENT, relocation->offset - start, relocation->size,
                          "not relocated when it was read");
    }
}

static void fetch(struct code *code)
{
    const struct origin *origin = code->origin.data;
    struct gdb_jit_object *object = origin->object;
    gdb_jit_object_refresh(object);
    g_mutex_lock(&object->lock);
    if (code->size <= CODE_MAX_BYTES)
        code->bytes = g_bytes_new_from_bytes(origin->text->loaded,
                                             code->address - origin->text->address, code->size);
    note_relocations(code, origin->text);
    if (!object->tables)
        object->tables = gdb_jit_tables_create(object->elf, object->arch, code->address);
    gdb_jit_tables_describe(object->tables, code);
    g_mutex_unlock(&object->lock);
}

static void release(void *origin)
{
    gdb_jit_object_release(((struct origin *)origin)->object);
    g_free(origin);
}

const struct gdb_jit_text *gdb_jit_functions_text_of(const struct code *code)
{
    return code->origin.fetch == fetch ? ((const struct origin *)code->origin.data)->text : NULL;
}

static struct code *create(struct origin origin, uint64_t address, uint64_t size,
                           struct function_name function)
{
    struct code *code = code_create(CODE_JIT, address, size);
    code_set_function(code, function);
    code->module = GDB_JIT_MODULE;
    code->authority = CODE_FROM_OBJECT;
    gdb_jit_object_retain(origin.object);
    code->origin = (struct code_origin){fetch, release, g_memdup2(&origin, sizeof origin)};
    return code;
}

struct code *gdb_jit_functions_copy_as_ambiguous(const struct code *code)
{
    const struct origin *origin = code->origin.data;
    struct code *copy = create(*origin, code->address, code->size, code->function);
    copy->is_ambiguous = true;
    return copy;
}

static void add_function(GPtrArray *codes, struct origin origin, uint64_t start, uint64_t end,
                         const char *symbol)
{
    g_autofree char *name =
        symbol ? gdb_jit_name_of(symbol)
               : g_strdup_printf("%s+0x%" PRIx64, origin.text->name, start - origin.text->address);
    struct function_name function = {.name = name ?: symbol, .linkage_name = name ? symbol : NULL};
    g_ptr_array_add(codes, create(origin, start, end - start, function));
}

static GArray *read_symbols(const struct gdb_jit_object *object)
{
    GArray *symbols = g_array_new(false, false, sizeof(struct symbol));
    GElf_Shdr table;
    Elf_Data *data = elf_getdata(elf_section_named(object->elf, ".symtab", &table), NULL);
    GElf_Sym entry;
    for (int i = 1; gelf_getsym(data, i, &entry); i++) {
        const struct gdb_jit_text *text = gdb_jit_object_find_text(object, entry.st_shndx);
        const char *name = elf_strptr(object->elf, table.sh_link, entry.st_name);
        int type = GELF_ST_TYPE(entry.st_info);
        if (!text || !name || !*name || *name == '$' || (type != STT_FUNC && type != STT_NOTYPE))
            continue;
        GElf_Shdr home = {.sh_addr = text->address, .sh_size = text->size};
        struct symbol symbol = {gdb_jit_symbol_address(&entry, &home), entry.st_size, name,
                                .binding = GELF_ST_BIND(entry.st_info) == STB_LOCAL};
        if (symbol.address - text->address < text->size)
            g_array_append_val(symbols, symbol);
    }
    symbols_sort(symbols);
    return symbols;
}

/* A symbol without a size reaches to the next. One inside another's function is only a label. */
static void cut_text(GPtrArray *codes, struct origin origin, const GArray *symbols)
{
    const uint64_t text_end = origin.text->address + origin.text->size;
    for (uint64_t at = origin.text->address; at < text_end;) {
        const struct symbol *above, *symbol = symbols_around(symbols, at, &above);
        uint64_t end = above ? MIN(above->address, text_end) : text_end;
        if (symbol && symbol->address == at) {
            if (symbol->size)
                end = at + MIN(symbol->size, text_end - at);
            add_function(codes, origin, at, end, symbol->name);
        } else if (end - at > LONGEST_PADDING) {
            add_function(codes, origin, at, end, NULL);
        }
        at = end;
    }
}

GPtrArray *gdb_jit_functions_list(struct gdb_jit_object *object)
{
    GPtrArray *codes = g_ptr_array_new_with_free_func(image_release);
    g_mutex_lock(&object->lock);
    g_autoptr(GArray) symbols = read_symbols(object);
    g_mutex_unlock(&object->lock);
    for (size_t i = 0; i < object->texts->len; i++)
        cut_text(codes, (struct origin){object, gdb_jit_object_text(object, i)}, symbols);
    return codes;
}
