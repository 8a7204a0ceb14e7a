/*
 * The stack of an allocation or a wait ends in a class, and a wait's in the lock's own code before
 * that. Its site is the frame above those: the one that a programmer would change.
 */
#pragma once

#include "view/frame.h"

/* Whether the frame is a runtime's or libc's way of waiting, and no part of the program. */
bool site_is_lock_code(const struct profile *profile, const struct frame *frame);

/* Cuts the stack of every sample at its site. It does nothing while the main stream is chosen. */
void sites_make_leaves(struct profile *profile);
