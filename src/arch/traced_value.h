/* What a frame tracer knows of a register or a stack slot, in terms of the registers at the pc. */
#pragma once

#include "arch/frame_rule.h"

/* `base + offset`, or what is stored there. */
struct value {
    uint8_t base; /* NO_REGISTER: not known */
    bool stored;
    int32_t offset;
};

static const struct value unknown = {.base = NO_REGISTER};

static inline bool is_address(struct value value)
{
    return value.base != NO_REGISTER && !value.stored;
}

static inline bool same(struct value a, struct value b)
{
    return a.base == b.base && a.stored == b.stored && a.offset == b.offset;
}

static inline struct value plus(struct value value, int64_t amount)
{
    const int64_t limit = 1 << 28;
    if (!is_address(value) || amount < -limit || amount > limit || value.offset + amount < -limit ||
        value.offset + amount > limit)
        return unknown;
    value.offset += amount;
    return value;
}

/* What the memory held at the pc. */
static inline struct value stored_at(struct value address)
{
    return is_address(address) ? (struct value){address.base, true, address.offset} : unknown;
}
