/* How much stack the walks have needed: what the thread that unwinds tells the one that samples. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
    STACK_USAGE_LARGE_COPY = 32768 /* to copy more is dear, and few stacks need it */
};

/* The need of a walk that ran out of its copy. */
#define STACK_USAGE_BEYOND_COPY UINT32_MAX

struct stack_usage {
    uint32_t walks;
    uint32_t peak;
    /* Of those that had an ample copy or a larger one: */
    uint32_t deep;    /* needed more than ample */
    uint32_t shallow; /* did not */
};

/* For one thread to add to, and another to take from. */
struct shared_stack_usage {
    _Atomic uint32_t walks, peak, deep, shallow;
};

static inline struct stack_usage stack_usage_of_walk(uint32_t needed, uint32_t copied)
{
    return (struct stack_usage){
        1, needed, .deep = copied >= STACK_USAGE_LARGE_COPY && needed > STACK_USAGE_LARGE_COPY,
        .shallow = copied >= STACK_USAGE_LARGE_COPY && needed <= STACK_USAGE_LARGE_COPY};
}

static inline void stack_usage_add(struct shared_stack_usage *box, struct stack_usage usage)
{
    if (usage.peak > box->peak)
        box->peak = usage.peak;
    box->deep += usage.deep;
    box->shallow += usage.shallow;
    box->walks += usage.walks;
}

static inline struct stack_usage stack_usage_take(struct shared_stack_usage *box)
{
    /* The count comes first, so that the rest covers at least those walks. */
    struct stack_usage usage = {.walks = atomic_exchange(&box->walks, 0)};
    usage.peak = atomic_exchange(&box->peak, 0);
    usage.deep = atomic_exchange(&box->deep, 0);
    usage.shallow = atomic_exchange(&box->shallow, 0);
    return usage;
}
