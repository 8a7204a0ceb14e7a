/*
 * Reads the frames that an interpreter keeps off the native stack. They change within microseconds,
 * so a runtime's adapter hands one of these to the engine, which runs it while the thread holds
 * still.
 */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "arch/arch.h"
#include "base/auto.h"
#include "base/binary/cursor.h"

/* The thread's native stack, as it has just been copied. */
struct script_stack {
    pid_t tid;
    const struct registers *registers;
    uint64_t start;
    const uint8_t *bytes;
    size_t size;
};

/* It starts an atomic GRcBox. Any thread may call it, several at once. */
struct script_reader {
    /* Appends what its adapter will need to show the frames. False if they are not in order. */
    bool (*read)(struct script_reader *reader, const struct script_stack *stack,
                 GByteArray *script);
    /* The thread turns out to have moved during that read, which must leave no trace. May be NULL.
     */
    void (*disown)(struct script_reader *reader, struct cursor script);
    void (*clear)(void *reader);
    /* NULL, unless its threads move from stack to stack: how much to copy. It gets no bytes yet. */
    size_t (*measure)(struct script_reader *reader, const struct script_stack *stack);
};

/* A process may hold several interpreters, so a script starts with the address of its reader. */
static inline bool script_reader_read(struct script_reader *reader,
                                      const struct script_stack *stack, GByteArray *script)
{
    g_byte_array_append(script, (const uint8_t *)&reader, sizeof(uint64_t));
    return reader->read(reader, stack, script);
}

/* What read() appended, aligned for words, or nothing if the script is another reader's. */
static inline struct cursor script_reader_open(const struct script_reader *reader,
                                               struct cursor script)
{
    return cursor_u64(&script) == (uintptr_t)reader ? script : cursor_over(NULL, 0);
}

static inline void script_reader_release(struct script_reader *reader)
{
    g_atomic_rc_box_release_full(reader, reader->clear);
}

DEFINE_AUTO(script_reader, script_reader_release)
