/*
 * Optimised code ends in an exit for each check and call that can deoptimise, with its position
 * and reason. Before V8 14, Maglev keeps no other positions. It emits code in the order of the
 * bytecode, so those stand for what is around them.
 */
#pragma once

#include "runtime/node/code/position_table.h"

void v8_deopt_points_add_rows(GArray *rows, const struct v8 *v8, const struct v8_piece *piece,
                              GBytes *instructions);

struct v8_exit {
    struct v8_row row; /* its offset is that of the exit */
    uint32_t index;
    uint8_t reason;
};

/* Puts the positions of the exits in place of whatever the rows say of them. */
void v8_deopt_points_add_exits(GArray *rows, const struct v8 *v8, const struct v8_piece *piece);

/* The last that starts at or before the offset. */
bool v8_deopt_points_find_exit(const struct v8 *v8, const struct v8_piece *piece, uint32_t offset,
                               struct v8_exit *exit);
