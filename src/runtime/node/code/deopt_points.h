/*
 * Before V8 14, Maglev keeps no table of positions. It does note one for each check and call that
 * can deoptimise. It emits code in the order of the bytecode, so those stand for what is around
 * them.
 */
#pragma once

#include "runtime/node/code/position_table.h"

void v8_deopt_points_add_rows(GArray *rows, const struct v8 *v8, const struct v8_piece *piece,
                              GBytes *instructions);
