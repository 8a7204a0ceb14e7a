/* The instrumented ELF file. */
#pragma once

#include <stdio.h>

#include "cover/instrument/copy.h"

struct output_parts {
    const struct copy *copy;
    GBytes *map;
    struct coverage_identity identity;
    const char *const *names; /* of each function, for the symbol table */
};

/* Lays the copy out, changes the binary's bytes to lead into it, and writes both. */
bool output_write(const struct output_parts *parts, FILE *stream, GError **error);

struct output_symbols {
    GByteArray *table, *strings;
    uint32_t local_count;
};

/* The old symbols, and new ones for the copy, which is the section `section`. */
void output_symbols_make(struct output_symbols *symbols, const struct output_parts *parts,
                         uint16_t section);
void output_symbols_clear(struct output_symbols *symbols);

/* Appends `text`, `suffix` and a NUL to a string table, and returns where they start. */
uint32_t output_add_string(GByteArray *strings, const char *text, const char *suffix);
