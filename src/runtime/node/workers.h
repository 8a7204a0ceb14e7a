/* The name that a program gave a worker. The kernel has it only since Node 23, and only its start.
 */
#pragma once

#include "runtime/node/heap/objects.h"

/* The walk is of the worker's thread, whose outermost frames hold its C++ object. May be NULL. */
char *node_worker_name(const struct v8 *v8, const struct unwind_walk *walk);
