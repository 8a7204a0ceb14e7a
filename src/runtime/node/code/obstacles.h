/* Why V8 does not inline or optimise a function, as far as its size and V8's default limits tell.
 */
#pragma once

#include "runtime/node/code/piece.h"

/* Adds a comment to code that is not yet published. */
void v8_obstacles_note(const struct v8 *v8, const struct v8_piece *piece, struct code *code);

/* Marks code that has been. */
void v8_obstacles_mark(const struct v8 *v8, const struct v8_piece *piece, struct code *code);
