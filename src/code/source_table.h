/* Which line, of which function, inlined where, each instruction of some code came from. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Strings may be NULL, and may hold any bytes. */
struct function_name {
    const char *name;
    const char *linkage_name; /* mangled, or with its signature */
    const char *file;
    uint32_t line;
    bool is_script; /* it is known by its file as much as by its name */
};

struct source {
    struct function_name function; /* without a name: the code's own function */
    const char *file;
    uint32_t line;
    uint32_t caller; /* the id of the source that it was inlined at, or 0 */
};

/* The source of the instructions from `offset` up to the next position. */
struct source_position {
    uint32_t offset;
    uint32_t source; /* 0: not known */
};

struct source_table {
    GArray *sources;   /* a source's id is its index plus one */
    GArray *positions; /* ascending */
    GStringChunk *strings;
};

struct source_table *source_table_create(void);
void source_table_destroy(struct source_table *table);

/* A table with the same sources under the same ids, and no positions. NULL gives NULL. */
struct source_table *source_table_copy_sources(const struct source_table *table);

/* Copies the strings, and returns the id. */
uint32_t source_table_add(struct source_table *table, struct source source);

/* Offsets must not decrease; one that does is ignored. The last word on an offset stands. */
void source_table_mark(struct source_table *table, uint32_t offset, uint32_t source);

/* The id of the innermost source at `offset`, or 0. The table may be NULL. */
uint32_t source_table_find(const struct source_table *table, uint32_t offset);

static inline const struct source *source_table_get(const struct source_table *table, uint32_t id)
{
    return &g_array_index(table->sources, struct source, id - 1);
}
