#include "base/containers/id_table.h"

#include <glib.h>

static struct id_table_entry *probe(const struct id_table *table, uint64_t first, uint32_t second)
{
    for (size_t at = id_table_hash(first, second);; at++) {
        struct id_table_entry *entry = &table->entries[at & (table->capacity - 1)];
        if (!entry->id || (entry->first == first && entry->second == second))
            return entry;
    }
}

static void grow(struct id_table *table)
{
    struct id_table old = *table;
    table->capacity = old.capacity ? old.capacity * 2 : 64;
    table->entries = g_new0(struct id_table_entry, table->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].id)
            *probe(table, old.entries[i].first, old.entries[i].second) = old.entries[i];
    g_free(old.entries);
}

uint32_t *id_table_slot(struct id_table *table, uint64_t first, uint32_t second)
{
    if (table->count * 3 >= table->capacity * 2)
        grow(table);
    struct id_table_entry *entry = probe(table, first, second);
    if (!entry->id) {
        entry->first = first;
        entry->second = second;
        table->count++;
    }
    return &entry->id;
}

uint32_t id_table_get(const struct id_table *table, uint64_t first, uint32_t second)
{
    return table->capacity ? probe(table, first, second)->id : 0;
}

void id_table_clear(struct id_table *table)
{
    g_free(table->entries);
    *table = (struct id_table){0};
}
