/* The lines and inlined calls of a piece of JavaScript's code, from V8's tables of positions. */
#pragma once

#include "runtime/node/code/piece.h"
#include "runtime/node/script/functions.h"

/* NULL if V8 has kept none. `instructions` are the piece's, unless it is bytecode. */
struct source_table *v8_positions_read(const struct v8 *v8, struct v8_scripts *scripts,
                                       const struct v8_piece *piece,
                                       const struct v8_function *function, GBytes *instructions);
