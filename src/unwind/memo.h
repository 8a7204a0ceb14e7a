/*
 * Remembers a thread's last whole walk, so that the next has to step only over the frames that have
 * changed. A walk is a function of its registers and of the words that it reads. So once it comes
 * to a frame with the remembered registers, and every word that was read from there to the root is
 * the same in its own copy, the remaining frames are the remembered ones.
 */
#pragma once

#include "unwind/unwind.h"

struct walk_memo *walk_memo_create(void);
void walk_memo_destroy(struct walk_memo *memo);

/* As unwind_stack(), for a walk that has no frames yet. */
bool walk_memo_unwind(struct walk_memo *memo, struct unwind_walk *walk);

/* For the unwinder, before each step: appends the remaining frames if they are known. */
bool walk_memo_finish(struct walk_memo *memo, struct unwind_walk *walk);
