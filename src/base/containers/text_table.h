/*
 * Interning for texts. Each distinct one is kept once and gets a number, counting from 1, so that
 * what is known of it can lie in an array and need no second lookup.
 */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

/* All zeros is an empty table. */
struct text_table {
    uint32_t count;

    /* Private. */
    struct text_table_entry *entries;
    size_t capacity;
    const char **texts;
    GStringChunk *storage;
};

/* The table's copy, which lives until it is cleared. The text holds no NUL, and needs none. */
const char *text_table_add(struct text_table *table, const char *text, size_t length);
void text_table_clear(struct text_table *table);

/* The number of a copy that text_table_add() returned. */
static inline uint32_t text_table_number(const char *copy)
{
    uint32_t number;
    memcpy(&number, copy - sizeof number, sizeof number);
    return number;
}
