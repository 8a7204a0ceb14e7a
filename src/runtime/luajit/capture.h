/*
 * Copies the Lua stacks of a thread's running coroutines, at the moment of a sample. Following them
 * takes bytecode, so that is left to callers.h.
 */
#pragma once

#include "runtime/luajit/frames.h"
#include "sampler/script_reader.h"

/* A script is a row of these. Each is followed by its entries, and then by its slots. */
struct luajit_stack {
    uint64_t slot_count; /* up to the base of the innermost frame */
    uint64_t entry_count;
    uint64_t running; /* the first bytecode of that frame's function, if it is Lua's */
};

/* A call from C into the interpreter. */
struct luajit_entry {
    uint64_t native_frame;
    uint64_t floor; /* in slots: it has a Lua frame only if the base is above this */
};

struct script_reader *luajit_capture_create(const struct target *target,
                                            const struct luajit_frames *frames,
                                            struct luajit_extent interpreter);

/* The first bytecode of the function in a frame's slot, or 0 unless it is a Lua function. */
uint64_t luajit_slot_bytecode(const struct target *target, uint64_t slot);
