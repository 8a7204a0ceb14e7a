#include "code/source_table.h"

#include "base/containers/search.h"

struct source_table *source_table_create(void)
{
    struct source_table *table = g_new(struct source_table, 1);
    table->sources = g_array_new(false, false, sizeof(struct source));
    table->positions = g_array_new(false, false, sizeof(struct source_position));
    table->strings = g_string_chunk_new(256);
    return table;
}

void source_table_destroy(struct source_table *table)
{
    if (!table)
        return;
    g_array_unref(table->sources);
    g_array_unref(table->positions);
    g_string_chunk_free(table->strings);
    g_free(table);
}

uint32_t source_table_add(struct source_table *table, struct source source)
{
    const char **strings[] = {&source.function.name, &source.function.linkage_name,
                              &source.function.file, &source.file};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        if (*strings[i])
            *strings[i] = g_string_chunk_insert_const(table->strings, *strings[i]);
    if (source.caller > table->sources->len)
        source.caller = 0;
    return g_array_append_val(table->sources, source)->len;
}

struct source_table *source_table_copy_sources(const struct source_table *table)
{
    struct source_table *copy = table ? source_table_create() : NULL;
    for (uint32_t id = 1; table && id <= table->sources->len; id++)
        source_table_add(copy, *source_table_get(table, id));
    return copy;
}

void source_table_mark(struct source_table *table, uint32_t offset, uint32_t source)
{
    GArray *positions = table->positions;
    struct source_position *last =
        positions->len ? &g_array_index(positions, struct source_position, positions->len - 1)
                       : NULL;
    if (source > table->sources->len)
        source = 0;
    if (last && last->offset == offset)
        last->source = source;
    else if (!last || (last->offset < offset && last->source != source))
        g_array_append_vals(positions, &(struct source_position){offset, source}, 1);
}

uint32_t source_table_find(const struct source_table *table, uint32_t offset)
{
    if (!table)
        return 0;
    size_t count =
        SEARCH_COUNT(table->positions->len, i,
                     g_array_index(table->positions, struct source_position, i).offset <= offset);
    return count ? g_array_index(table->positions, struct source_position, count - 1).source : 0;
}
