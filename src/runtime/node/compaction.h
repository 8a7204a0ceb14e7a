/*
 * A full collection may move code, which would break the jumps that an edit has put into it. V8 has
 * a flag against that, and sets it itself when it describes its code to perf.
 */
#pragma once

#include "runtime/node/heap/heap.h"

/* Sets that flag for good, and waits for a collection that began without it to end. */
bool v8_stop_moving_code(struct v8_heap *heap, uint64_t address, GError **error);
