/*
 * A runtime's own sampler of allocations. Each thread draws a random number of bytes, and calls one
 * function when it has allocated that many. We put a breakpoint there.
 */
#pragma once

#include "unwind/unwind.h"

struct allocation {
    const char *class; /* valid until the next; NULL if not known */
    uint64_t size;     /* 0 if not known */
    size_t own_frames; /* how many of the innermost are the allocator's */
};

/* It belongs to its adapter, which turns it off at the end. */
struct allocation_sampler {
    uint64_t address;        /* of that function */
    uint64_t first_interval; /* by which the threads have drawn before we came */
    /*
     * Asks for a mean number of bytes between samples, or with 0 for no samples. Call it again and
     * again, since the runtime may not be ready, or may undo it. Returns the mean that is in force,
     * which someone else may have chosen; or 0, with an error if it never will be.
     */
    uint64_t (*set_interval)(struct allocation_sampler *sampler, uint64_t bytes, GError **error);
    /* For a hit: the registers that it had, and the walk that has been made from those. */
    struct allocation (*read)(struct allocation_sampler *sampler, const struct registers *registers,
                              const struct unwind_walk *walk);
};
