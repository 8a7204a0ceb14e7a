/*
 * The perf events of one recording. Each thread that exists at the start gets, on each CPU, one
 * event that reports mappings, forks and exits, and one sampling group for each size of stack copy.
 * Threads and processes that it makes inherit them.
 */
#pragma once

#include "sampler/batch.h"
#include "sampler/perf/fd_pool.h"
#include "sampler/perf/group.h"
#include "sampler/stack_copy_policy.h"

struct perf_events {
    /* The caller fills in these. */
    struct perf_group group;
    struct stack_copy_policy copy_policy;
    unsigned left_level;    /* the one that was on before */
    uint64_t handover_time; /* when both were on; zero it to have the next switch set it */
    const GArray *rings;
    bool is_system_wide;
    bool is_paused;
    bool has_counters; /* the user named events */

    struct perf_event_attr reporter;
    struct perf_fd_pool *pool;
    struct sampler_totals closed; /* what the events of ended threads had counted */
};

void perf_events_init(struct perf_events *events);
/* Then the one thread to open is -1, which stands for all. CPU time is not metered. */
void perf_events_widen(struct perf_events *events);
void perf_events_clear(struct perf_events *events);

/* They are off until perf_events_switch(), or with `awaits_exec` until then. Returns 0 or errno. */
int perf_events_open_thread(struct perf_events *events, pid_t tid, bool awaits_exec);

/* Where the kernel lets no group be inherited, this gives each new thread its own. */
void perf_events_follow(struct perf_events *events, const struct batch *batch);

/* Turns on the copy policy's level and no other, or none if paused. */
void perf_events_switch(struct perf_events *events);

/* The new level goes on before the old one goes off, so that no time is missed. This mends the
 * overlap. */
void perf_events_drop_duplicates(const struct perf_events *events, struct batch *batch);

struct sampler_totals perf_events_count(struct perf_events *events);
