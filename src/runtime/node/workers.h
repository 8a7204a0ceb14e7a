/* The name that a program gave a worker. The kernel has it only since Node 23, and only its start.
 */
#pragma once

#include "runtime/node/heap/heap.h"

/* From a walk of its thread, whose outer frames hold its C++ object. "" for none; NULL if not
 * found. */
char *node_worker_name(const struct v8_heap *heap, const struct unwind_walk *walk);
