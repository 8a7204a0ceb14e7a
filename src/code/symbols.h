/* Names for ranges of addresses. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct symbol {
    uint64_t address;
    uint64_t size;    /* 0: not known */
    const char *name; /* not owned */
    uint8_t binding;  /* 0 for the most public */
    uint8_t is_data;
};

/* Sorts an array of struct symbol, and keeps the best known of the names for each address. */
void symbols_sort(GArray *symbols);

/* The last symbol at or below the address, and the first one above it. Either may be NULL. */
const struct symbol *symbols_around(const GArray *symbols, uint64_t address,
                                    const struct symbol **above);

/* C++ or Rust, without parameters or hash; NULL if the name is not mangled. */
char *symbol_demangle(const char *name);
