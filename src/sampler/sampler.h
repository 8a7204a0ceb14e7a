/* A way of taking samples. It copies registers and stack, and understands neither. */
#pragma once

#include <stdatomic.h>

#include "base/auto.h"
#include "sampler/batch.h"

struct sampler_options {
    pid_t pid;
    uint32_t hz;
    bool awaits_exec; /* the process is ours, and has yet to run the program */
    bool is_paused;
};

struct sampler;

struct sampler_engine {
    const char *name;
    /* Waits a few milliseconds at most, unless `is_last`, and adds what has happened. */
    void (*collect)(struct sampler *sampler, struct batch *batch, bool is_last);
    /* Any thread may call it. */
    void (*set_paused)(struct sampler *sampler, bool is_paused);
    void (*destroy)(struct sampler *sampler);
};

struct sampler {
    const struct sampler_engine *engine;
    bool samples_kernel;
    uint32_t largest_copy; /* of a stack */
    /* The walks since the engine last looked, and the most stack that one needed. It copies to
     * suit. */
    _Atomic uint32_t walks, stack_needed;
};

/* From the one thread that unwinds. UINT32_MAX: more than was copied. */
static inline void sampler_note_need(struct sampler *sampler, uint32_t size)
{
    if (size > atomic_load_explicit(&sampler->stack_needed, memory_order_relaxed))
        atomic_store(&sampler->stack_needed, size);
    atomic_fetch_add_explicit(&sampler->walks, 1, memory_order_release);
}

static inline void sampler_destroy(struct sampler *sampler)
{
    sampler->engine->destroy(sampler);
}

/* Sampling by perf events. The error is ERROR_PERMISSION if the system refuses them. */
struct sampler *perf_sampler_create(const struct sampler_options *options, GError **error);

DEFINE_AUTO(sampler, sampler_destroy)
