/* How much stack the walks have needed: what the thread that unwinds tells the one that samples. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
    NEEDS_AMPLE_COPY = 32768 /* to copy more is dear, and few stacks need it */
};

/* The need of a walk that ran out of its copy. */
#define NEEDS_MORE UINT32_MAX

struct needs {
    uint32_t walks;
    uint32_t peak;
    /* Of those that had an ample copy or a larger one: */
    uint32_t deep;    /* needed more than ample */
    uint32_t shallow; /* did not */
};

/* For one thread to add to, and another to take from. */
struct needs_box {
    _Atomic uint32_t walks, peak, deep, shallow;
};

static inline struct needs needs_of_walk(uint32_t needed, uint32_t copied)
{
    return (struct needs){1, needed,
                          .deep = copied >= NEEDS_AMPLE_COPY && needed > NEEDS_AMPLE_COPY,
                          .shallow = copied >= NEEDS_AMPLE_COPY && needed <= NEEDS_AMPLE_COPY};
}

static inline void needs_add(struct needs_box *box, struct needs needs)
{
    if (needs.peak > box->peak)
        box->peak = needs.peak;
    box->deep += needs.deep;
    box->shallow += needs.shallow;
    box->walks += needs.walks;
}

static inline struct needs needs_take(struct needs_box *box)
{
    /* The count comes first, so that the rest covers at least those walks. */
    struct needs needs = {.walks = atomic_exchange(&box->walks, 0)};
    needs.peak = atomic_exchange(&box->peak, 0);
    needs.deep = atomic_exchange(&box->deep, 0);
    needs.shallow = atomic_exchange(&box->shallow, 0);
    return needs;
}
