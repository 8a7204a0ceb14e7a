/*
 * Finds out from a thread's walks whether its stacks must be captured, and where they lie. See
 * sampler/deep_threads.h.
 */
#pragma once

#include "sampler/deep_threads.h"
#include "unwind/unwind.h"

/* For one thread. All zeros is a new one. */
struct deep_stack {
    struct deep_threads *threads; /* NULL unless that has the thread */
    struct stack_extent extent;   /* its root is 0 until one is known */
    struct walk_memo *memo;       /* may be NULL */
    uint64_t next_search, next_touch, next_try, next_request;
    unsigned cut_score; /* rises with each cut stack, and falls with each walk */
    unsigned failures;  /* captures in a row that did not make a stack whole */
};

void deep_stack_clear(struct deep_stack *deep, pid_t tid);

/* As unwind_stack(), for a sample of that origin. */
bool deep_stack_unwind(struct deep_stack *deep, struct unwind_walk *walk, enum stack_origin origin);

/* For a walk that needed more than the engine would copy by itself. */
void deep_stack_note_cut(struct deep_stack *deep, struct deep_threads *threads,
                         const struct unwind_walk *walk, enum stack_origin origin);

/* For one whose copy ended short of its limit, at a page that the thread has never touched. */
void deep_stack_note_hole(struct deep_stack *deep, const struct unwind_walk *walk, size_t limit);

/* For a walk that has met an interpreter, and was not captured. */
void deep_stack_note_script(struct deep_stack *deep, struct deep_threads *threads,
                            const struct unwind_walk *walk, struct script_reader *reader);
