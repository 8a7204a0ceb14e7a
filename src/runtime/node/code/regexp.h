/* A regular expression's code does not know its pattern, but its caller's frame does. */
#pragma once

#include "runtime/node/code/piece.h"

/* NULL if the walk's current frame, which is in that code, leads to none. */
char *v8_regexp_pattern(const struct v8 *v8, const struct v8_piece *piece,
                        const struct unwind_walk *walk);
