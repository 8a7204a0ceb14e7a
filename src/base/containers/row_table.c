#include "base/containers/row_table.h"

#include <glib.h>
#include <stdbool.h>

/* The key is in halves, so that there is no padding. */
struct row_table_entry {
    uint32_t high, low, id;
};

static bool holds(const struct row_table_entry *entry, uint64_t key)
{
    return entry->high == key >> 32 && entry->low == (uint32_t)key;
}

uint32_t *row_table_slot(struct row_table *table, uint32_t row, uint64_t key)
{
    if (row >= table->capacity) {
        table->capacity = 2 * ((size_t)row + 32);
        table->firsts = g_renew(struct row_table_entry, table->firsts, table->capacity);
    }
    while (table->length <= row)
        table->firsts[table->length++] = (struct row_table_entry){0};
    struct row_table_entry *first = &table->firsts[row];
    if (!first->id)
        *first = (struct row_table_entry){key >> 32, key, 0};
    return holds(first, key) ? &first->id : id_table_slot(&table->others, key, row);
}

uint32_t row_table_get(const struct row_table *table, uint32_t row, uint64_t key)
{
    if (row >= table->length || !table->firsts[row].id)
        return 0;
    const struct row_table_entry *first = &table->firsts[row];
    return holds(first, key) ? first->id : id_table_get(&table->others, key, row);
}

void row_table_clear(struct row_table *table)
{
    g_free(table->firsts);
    id_table_clear(&table->others);
    *table = (struct row_table){0};
}
