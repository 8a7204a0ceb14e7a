/* The names of a WebAssembly module's functions: from its name section, or else its exports. */
#pragma once

#include "runtime/node/heap/objects.h"

/* From function indexes to strings. The module is at `address`, in its binary format. */
GHashTable *wasm_names_read(const struct v8 *v8, uint64_t address, uint64_t size);
