/* V8's static tables. Distributions strip their symbols, so we know them by what they hold. */
#pragma once

#include "runtime/node/heap/objects.h"

/* The address in the process of a word of the engine that points at this text, or 0. */
uint64_t v8_find_pointer_to(const struct v8 *v8, const char *text);

/* A string of the engine by its address in the process, or NULL. It lasts as long as the file. */
const char *v8_static_string(const struct v8 *v8, uint64_t address);

/* Bytes of the engine by their address in the file, or NULL. */
GBytes *v8_static_bytes(const struct v8 *v8, uint64_t address, size_t size);

/* The address in the file of the first code that starts with these bytes, or 0. */
uint64_t v8_find_static_code(const struct v8 *v8, const void *bytes, size_t size);

/* How long each bytecode is: with operands of the usual width, then twice and four times that. */
struct v8_bytecode_sizes {
    const uint8_t *table;
    size_t count; /* of bytecodes; 0 if the table was not found */
};

struct v8_bytecode_sizes v8_find_bytecode_sizes(const struct v8 *v8);
