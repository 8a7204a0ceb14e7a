/*
 * Reads the frames that an interpreter keeps off the native stack. They change within microseconds,
 * so a runtime's adapter hands one of these to the engine, which runs it while the thread holds
 * still.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/auto.h"

struct script_frame {
    uint64_t anchor;   /* an address in the native frame that runs it, or 0 */
    uint32_t function; /* the reader's own number */
    uint32_t position; /* in its bytecode */
};

/* The thread's native stack, as it has just been copied. */
struct script_stack {
    pid_t tid;
    uint64_t start;
    const uint8_t *bytes;
    size_t size;
};

/* It starts an atomic GRcBox. Any thread may call it, several at once. */
struct script_reader {
    /* Appends the frames, innermost first. False if they are not in order. */
    bool (*read)(struct script_reader *reader, const struct script_stack *stack, GArray *frames);
    void (*clear)(void *reader);
};

static inline void script_reader_release(struct script_reader *reader)
{
    g_atomic_rc_box_release_full(reader, reader->clear);
}

DEFINE_AUTO(script_reader, script_reader_release)
