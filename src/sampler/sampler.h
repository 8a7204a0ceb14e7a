/* The interface of a sampling engine. An engine copies registers and stack, and does not unwind. */
#pragma once

#include <stdatomic.h>

#include "base/auto.h"
#include "sampler/batch.h"
#include "sampler/deep_threads.h"
#include "sampler/events/counters.h"
#include "sampler/locks/watcher.h"
#include "sampler/stack_usage.h"

struct sampler_options {
    const char *engine; /* NULL for the best that works */
    const GArray *pids; /* of pid_t; at least one, unless it is system-wide */
    size_t named_count; /* it is no error if one of the others has ended, or is refused */
    bool is_system_wide;
    uint32_t hz;
    bool awaits_exec; /* the one process is ours, and has yet to run the program */
    bool is_paused;
    bool is_wall;     /* also account for threads that do not run */
    bool is_for_news; /* no sample is needed, only mappings and processes */
    bool needs_breakpoints;
    bool is_muted;                      /* no sample of time is wanted */
    const struct counter_set *counters; /* NULL to sample by CPU time alone */
    struct deep_threads *deep_threads;  /* it must outlive the sampler */
    struct lock_watcher *locks;         /* so must this; may be NULL */
};

struct sampler;

struct sampler_engine {
    const char *name;
    /* Waits a while, unless `is_last`, and adds what has happened. */
    void (*collect)(struct sampler *sampler, struct batch *batch, bool is_last);
    /* Any thread may call it. */
    void (*set_paused)(struct sampler *sampler, bool is_paused);
    void (*destroy)(struct sampler *sampler);
    /* NULL, or ends the wait in collect(). Any thread may call it. */
    void (*wake)(struct sampler *sampler);
    /* If `needs_breakpoints` was set. Any thread may call it. See sampler/perf/breakpoint.h. */
    struct perf_breakpoint *(*break_at)(struct sampler *sampler, pid_t pid, uint64_t address,
                                        GError **error);
};

struct sampler {
    const struct sampler_engine *engine;
    bool samples_kernel;   /* its stacks have the kernel's frames */
    bool misses_kernel;    /* it gets no sample while the program is in the kernel */
    bool samples_time;     /* its samples follow CPU time, and not some other event */
    bool has_small_rings;  /* those, and not the kernel's limit, bound `largest_copy` */
    bool is_weighted;      /* its weights follow CPU time, whatever rate it reaches */
    bool needs_sigchld;    /* all threads should block that signal, and none wait for it */
    uint32_t largest_copy; /* of a stack */
    struct shared_stack_usage usage; /* the unwinder fills it, and the engine copies to suit */
    /* Totals may lag. If this is set, those of the first batch that reaches this time do not. */
    _Atomic uint64_t totals_due;
    /* When code was last seen to come and go. For a while after that, batches are brief. */
    _Atomic uint64_t last_churn;

    struct lock_watcher *locks;
    bool is_muted;
    atomic_bool is_paused;
};

/* These two are as in the engine, and take in the watcher of locks. */
void sampler_collect(struct sampler *sampler, struct batch *batch, bool is_last);
void sampler_set_paused(struct sampler *sampler, bool is_paused);

static inline void sampler_destroy(struct sampler *sampler)
{
    sampler->engine->destroy(sampler);
}

/* The kernel's limit for perf events. */
uint32_t sampler_highest_rate(void);

/* If it has to fall back on a lesser engine, `*notice` says why in one line. */
struct sampler *sampler_create(const struct sampler_options *options, char **notice,
                               GError **error);

/* The engines. The error is ERROR_PERMISSION if the system refuses one. */
struct sampler *perf_sampler_create(const struct sampler_options *options, GError **error);
struct sampler *ptrace_sampler_create(const struct sampler_options *options, GError **error);

/* Whether we can see where the threads of this process are blocked. */
bool wall_sampler_check(pid_t pid, GError **error);

/* Takes an engine, and adds the time that threads spend off the processor. */
struct sampler *wall_sampler_create(struct sampler *engine, const struct sampler_options *options,
                                    GError **error);

DEFINE_AUTO(sampler, sampler_destroy)
