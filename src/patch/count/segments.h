/*
 * A function cut up for counting. Whatever no pin holds is *copied*, with probes among it. Wherever
 * control comes to copied code from the rest, a *gateway*, a jump takes the original's place.
 */
#pragma once

#include "runtime/pins.h"

/* Instructions that all run as often, and are all copied or all not. */
struct segment {
    uint32_t first_item, item_count;
    bool is_copied, has_gateway;
    bool is_entry;  /* control may arrive from outside the function */
    bool may_leave; /* its last instruction may go outside, and come back or not: a call or a fault
                     */
    uint32_t next, target; /* segments, or DISASM_NONE */
};

struct segments {
    const struct pins *pins;
    struct disasm *disasm;
    GArray *list;
    uint32_t *of_item; /* DISASM_NONE for data */
};

/* Returns NULL, or a clause that says why the function cannot be counted. */
const char *segments_init(struct segments *segments, const struct pins *pins);
void segments_clear(struct segments *segments);

static inline struct segment *segments_get(const struct segments *segments, size_t index)
{
    return &g_array_index(segments->list, struct segment, index);
}

static inline const struct disasm_item *segment_item(const struct segments *segments,
                                                     const struct segment *segment, uint32_t index)
{
    return disasm_item(segments->disasm, segment->first_item + index);
}

static inline const struct disasm_item *segment_last(const struct segments *segments,
                                                     const struct segment *segment)
{
    return segment_item(segments, segment, segment->item_count - 1);
}

size_t segments_jump_size(void);
