/*
 * For a blocked thread, whose frame pointer /proc does not tell: looks on the stack for the record
 * that it points at. Unused parts of a frame hold old records too, so one whose caller called this
 * very function is preferred, and the frame is marked as guessed in any case.
 */
#pragma once

#include "unwind/unwind.h"

/*
 * `start` is a walk that has not begun. Its frames are those of an attempt that ended early. If a
 * value of the frame pointer leads on to the root, they are replaced and it returns true.
 */
bool frame_search_unwind(const struct unwind_walk *start);
