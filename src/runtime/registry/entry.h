/* The entries of libjitscope's registry, as struct code. docs/registry.md has the layout. */
#pragma once

#include <jitscope/registry.h>

#include "base/binary/cursor.h"
#include "runtime/pins.h"

struct registry_entry {
    struct jitscope_entry header;
    struct cursor sections;
};

/* False if the bytes do not start with a whole entry. */
bool registry_entry_read(struct cursor *bytes, struct registry_entry *entry);

/* The function that a load describes, or NULL if it is malformed. Details are read on demand. */
struct code *registry_entry_code(const struct registry_entry *load);

/* Adds what the JIT said of its code. False for code that came by another way. */
bool registry_entry_pin(const struct code *code, struct pins *pins);
