/* A compiled method's debug information: each instruction's bytecode, and where it was inlined. */
#pragma once

#include "runtime/hotspot/code/blob.h"

/* Fills in the blob's `described` and its code's `sources`. */
void hotspot_scopes_read(const struct hotspot_vm *vm, struct hotspot_methods *methods,
                         struct hotspot_blob *blob);
