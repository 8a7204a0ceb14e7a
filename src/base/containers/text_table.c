#include "base/containers/text_table.h"

#include "base/containers/id_table.h"

struct text_table_entry {
    uint32_t hash, number;
};

static uint32_t hash_text(const char *text, size_t length)
{
    uint64_t hash = length, word = 0;
    for (; length >= sizeof word; text += sizeof word, length -= sizeof word) {
        memcpy(&word, text, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (uint8_t)*text++;
    return id_table_hash(hash, word);
}

static void grow(struct text_table *table)
{
    size_t capacity = table->capacity ? 2 * table->capacity : 64;
    struct text_table_entry *entries = g_new0(struct text_table_entry, capacity);
    for (size_t i = 0; i < table->capacity; i++) {
        if (!table->entries[i].number)
            continue;
        size_t at = table->entries[i].hash;
        while (entries[at & (capacity - 1)].number)
            at++;
        entries[at & (capacity - 1)] = table->entries[i];
    }
    g_free(table->entries);
    table->entries = entries;
    table->capacity = capacity;
    table->texts = g_renew(const char *, table->texts, capacity);
}

/* The number goes before the text. */
static const char *keep(struct text_table *table, const char *text, size_t length)
{
    uint32_t number = ++table->count;
    g_autofree char *record = g_malloc(sizeof number + length);
    memcpy(record, &number, sizeof number);
    memcpy(record + sizeof number, text, length);
    table->storage = table->storage ?: g_string_chunk_new(1 << 16);
    const char *kept = g_string_chunk_insert_len(table->storage, record, sizeof number + length);
    return table->texts[number] = kept + sizeof number;
}

const char *text_table_add(struct text_table *table, const char *text, size_t length)
{
    if ((size_t)table->count * 3 >= table->capacity * 2)
        grow(table);
    uint32_t hash = hash_text(text, length);
    for (size_t at = hash;; at++) {
        struct text_table_entry *entry = &table->entries[at & (table->capacity - 1)];
        if (!entry->number) {
            *entry = (struct text_table_entry){hash, table->count + 1};
            return keep(table, text, length);
        }
        const char *known = entry->hash == hash ? table->texts[entry->number] : NULL;
        if (known && strncmp(known, text, length) == 0 && !known[length])
            return known;
    }
}

void text_table_clear(struct text_table *table)
{
    g_free(table->entries);
    g_free(table->texts);
    g_clear_pointer(&table->storage, g_string_chunk_free);
    *table = (struct text_table){0};
}
