/* How many bytes of stack the walks needed. The unwinding thread reports it to the engine. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
    STACK_USAGE_LARGE_COPY = 32768 /* to copy more is costly, and few stacks need it */
};

/* The need of a walk that ran out of its copy. */
#define STACK_USAGE_BEYOND_COPY UINT32_MAX

struct stack_usage {
    uint32_t walks;
    uint32_t peak;
    /* Of those that had a large copy: */
    uint32_t deep;    /* needed more than STACK_USAGE_LARGE_COPY */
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

static inline void stack_usage_add(struct shared_stack_usage *shared, struct stack_usage usage)
{
    if (usage.peak > shared->peak)
        shared->peak = usage.peak;
    shared->deep += usage.deep;
    shared->shallow += usage.shallow;
    shared->walks += usage.walks;
}

static inline struct stack_usage stack_usage_take(struct shared_stack_usage *shared)
{
    /* The count comes first, so that the rest covers at least those walks. */
    struct stack_usage usage = {.walks = atomic_exchange(&shared->walks, 0)};
    usage.peak = atomic_exchange(&shared->peak, 0);
    usage.deep = atomic_exchange(&shared->deep, 0);
    usage.shallow = atomic_exchange(&shared->shallow, 0);
    return usage;
}
