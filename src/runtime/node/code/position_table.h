/* V8's tables from offsets in code to positions in scripts. */
#pragma once

#include "runtime/node/code/piece.h"

/* From `offset` on, the code is of this position. */
struct v8_row {
    uint32_t offset;
    int32_t script_offset, inlining; /* -1 for none */
};

/* The row for a SourcePosition. */
static inline struct v8_row v8_row_of(uint32_t offset, uint64_t position)
{
    const uint64_t is_in_cpp = 1;
    return (struct v8_row){offset,
                           position & is_in_cpp ? -1 : (int32_t)(position >> 1 & 0x3fffffff) - 1,
                           (int32_t)(position >> 31 & 0xffff) - 1};
}

/* The piece's, as an array of struct v8_row. It is empty if V8 has none, or they make no sense. */
GArray *v8_position_table_read(const struct v8 *v8, const struct v8_piece *piece,
                               GBytes *instructions);
