/*
 * What the adapters of CPython, Ruby and PHP share. Each has a native function that runs scripts,
 * here called the entry, and keeps the frames of the scripts in memory of its own. An adapter reads
 * those at the moment of a sample; this module names them and puts them among the native frames.
 */
#pragma once

#include <stdatomic.h>

#include "code/elf/parts.h"
#include "runtime/runtime.h"
#include "runtime/script/functions.h"

struct script_frame {
    uint64_t anchor;        /* an address in the native frame that runs it, if that is known */
    uint32_t function;      /* its number in `functions` */
    uint32_t position : 31; /* in its bytecode */
    bool is_first : 1;      /* without an anchor: the entry was called to run this one */
};

#define SCRIPT_NO_POSITION INT32_MAX

/* It starts what an adapter learns from the file. Addresses are the file's. */
struct interpreter_layout {
    struct extent entry, cold_entry;
    unsigned major, minor;
    bool is_known;
};

struct interpreter;

struct language {
    const char *name, *module;
    const char *cure;      /* for a layout that we do not know; NULL if the adapter warns */
    unsigned jit_distance; /* from the JIT's code up to the entry, in native frames at most */
    size_t size;           /* of the adapter's state, which starts with a struct interpreter */

    /* Appends struct script_frame, innermost first, on any thread. False if they are unsound. */
    bool (*read)(struct interpreter *interpreter, const struct script_stack *stack, GArray *frames);
};

/* One process's. The threads that capture samples share it, and may outlive the process. */
struct interpreter {
    struct script_reader reader;
    const struct language *language;
    struct elf_image *file;
    const struct interpreter_layout *layout;
    struct target target;
    uint64_t bias;
    struct script_functions *functions;
    _Atomic uint64_t attempts, successes;
    GMutex lock;
    GHashTable *threads;

    /* The unwinding thread's. */
    struct runtime_process *process;
    struct extent jit_memory; /* if the JIT's code takes over the entry's own frame */
    struct script_excerpts *excerpts;
    int refusal; /* the errno of trying to read it */
    bool is_read, was_sampled, is_fork;
};

/* Fills in the entry's extents. False if the file has no such symbol. */
bool interpreter_find_entry(struct interpreter_layout *layout, struct elf_image *file,
                            const char *name);

void *interpreter_create(const struct language *language, struct runtime_process *process,
                         const struct mapping *mapping, const struct interpreter_layout *layout);

/* Why its frames cannot be shown, or NULL if they can or nobody would miss them. */
char *interpreter_find_obstacle(const struct interpreter *interpreter);

/* Numbers that an adapter keeps for a thread, at first zeros. Any thread may call these. */
struct interpreter_thread {
    uint64_t address, id, outermost_frame;
};

struct interpreter_thread interpreter_recall(struct interpreter *interpreter, pid_t tid);
void interpreter_remember(struct interpreter *interpreter, pid_t tid,
                          struct interpreter_thread thread);

/* Whether the frame is a call of the entry. */
bool interpreter_is_entry(const struct interpreter *interpreter, const struct unwind_frame *frame);

/* These are functions for a struct runtime_adapter. */
void *interpreter_fork(void *state, struct runtime_process *child);
struct script_reader *interpreter_reader(void *state, const GArray *frames);
void interpreter_finish(void *state, enum runtime_end end);
