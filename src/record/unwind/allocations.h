/* Keeps one process's sampler of allocations at a rate that costs little, and weighs its hits. */
#pragma once

#include "runtime/host.h"
#include "sampler/sampler.h"

enum {
    ALLOCATIONS_HISTORY = 16
};

/* All zeros is a new one, for this and the next. */
struct allocations {
    struct allocation_sampler *sampler; /* NULL until its runtime is found */
    struct perf_breakpoint *breakpoint;
    bool has_failed;

    uint64_t wanted; /* interval, in bytes */
    struct {
        uint64_t since, interval;
    } history[ALLOCATIONS_HISTORY]; /* the newest first */
    uint64_t window_start, window_hits;
    double window_bytes;
    uint64_t hits;
};

struct thread_allocations {
    uint64_t interval;   /* by which it drew the distance to its next hit; 0: before we came */
    uint64_t last_time;  /* of a hit */
    uint32_t last_state; /* a hash of that one's registers */
};

/*
 * Call it every few milliseconds. `interval` is the user's, or 0. An error comes once, and ends the
 * sampling.
 */
bool allocations_tend(struct allocations *allocations, struct runtime_process *process,
                      struct sampler *sampler, uint64_t interval, GError **error);

/* Before the process is destroyed. It warns of hits that were lost. */
void allocations_clear(struct allocations *allocations, struct runtime_host *host);

void allocations_note_birth(const struct allocations *allocations,
                            struct thread_allocations *thread, uint64_t time);

/* False for a hit that is not ours, or is the last one again by a second breakpoint. */
bool allocations_accept(const struct allocations *allocations, struct thread_allocations *thread,
                        const struct event *hit);

/* The bytes that a hit stands for. `size` is its object's, or 0 if that is not known. */
double allocations_weigh(struct allocations *allocations, struct thread_allocations *thread,
                         uint64_t time, uint64_t size);
