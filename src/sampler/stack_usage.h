/* How many bytes of stack the walks needed. The unwinding thread reports it to the engine. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* The need of a walk that ran out of its copy. */
#define STACK_USAGE_BEYOND_COPY UINT32_MAX

struct stack_usage {
    uint32_t walks;
    uint32_t peak;
};

/* For one thread to add to, and another to take from. */
struct shared_stack_usage {
    _Atomic uint32_t walks, peak;
};

static inline void stack_usage_add(struct shared_stack_usage *shared, struct stack_usage usage)
{
    if (usage.peak > shared->peak)
        shared->peak = usage.peak;
    shared->walks += usage.walks;
}

static inline struct stack_usage stack_usage_take(struct shared_stack_usage *shared)
{
    /* The count comes first, so that the peak covers at least those walks. */
    struct stack_usage usage = {.walks = atomic_exchange(&shared->walks, 0)};
    usage.peak = atomic_exchange(&shared->peak, 0);
    return usage;
}
