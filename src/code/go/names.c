#include "code/go/names.h"

#include "code/symbols.h"

enum {
    MAX_INLINE_DEPTH = 256
};

struct describer {
    const struct go_table *table;
    struct go_function function;
    struct source_table *sources;
    struct id_table ids; /* of sources, by call and line */
};

struct position {
    struct go_run files, lines, calls;
};

void go_names_add_symbols(const struct go_table *table, GArray *symbols)
{
    struct go_function function;
    for (size_t i = 0; i < go_table_count(table); i++) {
        if (!go_table_function(table, i, &function))
            continue;
        struct extent extent = function.extent;
        struct symbol symbol = {extent.start, extent.end - extent.start, .name = function.name};
        g_array_append_val(symbols, symbol);
    }
}

static struct position before_start(const struct describer *describer)
{
    return (struct position){
        go_table_run(describer->table, &describer->function, GO_FILES),
        go_table_run(describer->table, &describer->function, GO_LINES),
        go_table_run(describer->table, &describer->function, GO_INLINED_CALLS),
    };
}

static uint32_t source_at(struct describer *describer, struct position *position, uint64_t address,
                          int depth)
{
    int32_t file = go_run_seek(&position->files, address);
    int32_t line = go_run_seek(&position->lines, address);
    int32_t number = go_run_seek(&position->calls, address);
    uint64_t key = (uint64_t)number << 32 | (uint32_t)file;
    uint32_t known = id_table_get(&describer->ids, key, line);
    if (known)
        return known;
    struct source source = {.file = go_table_file(describer->table, &describer->function, file),
                            .line = MAX(line, 0)};
    struct go_inlined_call call;
    if (depth < MAX_INLINE_DEPTH &&
        go_table_inlined_call(describer->table, &describer->function, number, &call)) {
        struct position site = before_start(describer);
        source.function = (struct function_name){call.name, .file = source.file, .line = call.line};
        source.caller = source_at(describer, &site, call.site, depth + 1);
    }
    return *id_table_slot(&describer->ids, key, line) =
               source_table_add(describer->sources, source);
}

void go_names_describe(const struct go_table *table, struct code *code)
{
    struct describer describer = {.table = table};
    if (!go_table_find(table, code->address, &describer.function) || code->size > CODE_MAX_BYTES)
        return;
    code->sources = describer.sources = source_table_create();
    struct position position = before_start(&describer);
    for (uint64_t at = code->address; at < code->address + code->size;
         at = MIN(position.calls.end, MIN(position.files.end, position.lines.end)))
        source_table_mark(code->sources, at - code->address,
                          source_at(&describer, &position, at, 0));

    const struct source *entry = source_table_get(code->sources, 1);
    struct function_name function = code->function;
    function.file = entry->file;
    function.line = describer.function.line ?: entry->line;
    code_set_function(code, function);
    id_table_clear(&describer.ids);
}
