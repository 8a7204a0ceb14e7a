/* The functions that a registry holds now, read while its process goes on changing them. */
#pragma once

#include "base/binary/memory.h"
#include "runtime/registry/entry.h"

typedef void registry_visitor(void *context, const struct registry_entry *load);

/*
 * Visits each function that `registry`, a copy made beforehand, already counted and that stays
 * registered during the call. False if some blocks were corrupt or could not be read.
 */
bool registry_blocks_visit(struct memory memory, const struct jitscope_registry *registry,
                           registry_visitor *visit, void *context);
