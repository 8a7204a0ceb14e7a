/*
 * The threads whose stacks do not fit the usual copy, or lie partly in an interpreter's memory. The
 * unwinding thread finds them, and says where their stacks lie. The engines then capture all of
 * such a stack while its thread holds still.
 */
#pragma once

#include <stdatomic.h>

#include "sampler/batch.h"
#include "sampler/script_reader.h"

enum {
    DEEP_LARGEST_CAPTURE = 32 << 20,
    /* In bytes for each second of a thread's CPU time. Beyond it, fewer samples weigh more. */
    DEEP_CAPTURE_RATE = 256 << 20,
};

struct deep_threads;

struct stack_extent {
    uint64_t low, root; /* all of it that has been needed */
    bool has_other;     /* the thread handles signals on another stack */
    bool has_script;    /* it runs an interpreter; see deep_threads_set_script() */
    bool moves; /* its script reader measures each stack, and `low` and `root` mean nothing */
};

/* Whether a copy of this size, from this stack pointer, would miss frames. */
static inline bool stack_extent_exceeds(struct stack_extent extent, uint64_t sp, size_t size)
{
    return extent.has_script || extent.root - sp > size;
}

/* How much deep_threads_capture() asks for. */
size_t stack_extent_cost(struct stack_extent extent, uint64_t sp);

/* Gives a sample, which has its registers, the thread's present stack. */
void deep_threads_capture(struct deep_threads *threads, struct stack_extent extent, pid_t tid,
                          struct event_sample *sample, struct batch *batch);

/* Any thread may call these. */
struct deep_threads *deep_threads_create(void);
void deep_threads_destroy(struct deep_threads *threads);

/* Also counts as a request to capture the thread's stacks from now on. */
void deep_threads_set(struct deep_threads *threads, pid_t tid, struct stack_extent extent);
/* For a thread that has been set. It takes a reference. */
void deep_threads_set_script(struct deep_threads *threads, pid_t tid, struct script_reader *reader);
void deep_threads_remove(struct deep_threads *threads, pid_t tid);
bool deep_threads_find(struct deep_threads *threads, pid_t tid, struct stack_extent *extent);

bool deep_threads_is_empty(const struct deep_threads *threads);

/* The ids, as pid_t, of those requested since the last call; NULL if there are none. */
GArray *deep_threads_take_requests(struct deep_threads *threads);

/* For a capture during which the thread may have run. */
void deep_threads_disown(struct deep_threads *threads, pid_t tid, const struct event_sample *sample,
                         const struct batch *batch);
