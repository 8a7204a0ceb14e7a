/* Fetches the source map that a script names, from the name itself or from a file. */
#pragma once

#include "runtime/node/script/source_map.h"
#include "runtime/runtime.h"

#define NODE_SOURCE_MAPS "node.source-maps"

/* NULL if there is none, which is common. One that is damaged brings a warning. */
struct source_map *source_map_load(struct runtime_process *process, const char *script,
                                   const char *url);
