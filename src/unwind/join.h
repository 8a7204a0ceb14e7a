/*
 * Finishes a stack that is deeper than the kernel's copy, from the live thread.
 *
 * What the thread's stack holds now need not be what it held at the sample. So while a thread is
 * deep we take a snapshot of its stack about every millisecond, and finish a sample only if the
 * snapshots before and after it both show the same callers, and both agree with the outermost
 * frames of the sample itself. Callers that come and go between two snapshots would escape that, so
 * once we see any that change so fast, we stop joining.
 */
#pragma once

#include "unwind/unwind.h"

/* One for each thread. */
struct join *join_create(void);
void join_destroy(struct join *join);

/*
 * Appends the missing frames to a walk that ran out of its copy, and returns whether it did.
 * `start` is the walk as it was before it began.
 */
bool join_finish(struct join *join, const struct unwind_walk *start, struct unwind_walk *walk);

/* Takes a snapshot if one is due. Returns when the next is, or 0 if the thread is no longer deep.
 */
uint64_t join_watch(struct join *join, const struct target *target);
