/*
 * Go runs its scheduler, parts of its allocator and all C on a stack of the thread's own. The
 * callers are then on the goroutine's stack, which is copied at the moment of a sample.
 */
#pragma once

#include "sampler/script_reader.h"
#include "target/target.h"

/* What it reads is one of these, and then the bytes. */
struct go_goroutine {
    uint64_t pc, sp; /* where it last left its stack */
    uint64_t start, size;
};

struct script_reader *go_goroutine_reader_create(const struct target *target);
