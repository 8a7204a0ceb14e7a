/* The threads that are being captured: what the collecting thread and the readers share. */
#pragma once

#include <linux/perf_event.h>

#include "base/auto.h"
#include "sampler/deep_threads.h"
#include "sampler/events/counters.h"

/* It is counted, and closes its events when the last holder lets go. */
struct captured_thread {
    pid_t tid;
    uint64_t since;
    _Atomic uint64_t last_deep;
    _Atomic int32_t patience; /* in shallow samples; each deep one adds to it */

    GMutex lock;      /* for the readers' part */
    double mean_cost; /* in bytes, of a sample */
    double failure_rate;
    uint64_t last_attempt;
    uint32_t owed; /* the weight that its next capture takes over */

    uint64_t counts[COUNTER_SET_MAX]; /* the collecting thread's: likewise, of dropped samples */

    size_t fd_count;
    int fds[]; /* one for each reader; -1 where the CPU lacks the event */
};

struct capture_list {
    /* Fixed while readers run. */
    struct perf_event_attr attribute;
    struct deep_threads *deep_threads;
    const uint32_t *usual_copy; /* its largest size */
    uint32_t hz;

    GMutex lock;
    GHashTable *threads; /* by their ids; only the collecting thread changes it */
};

struct captured_thread *captured_thread_create(pid_t tid, size_t fd_count);
void captured_thread_release(void *thread);

/* Returns a reference, or NULL. */
struct captured_thread *capture_list_find(struct capture_list *list, pid_t tid);

/* Whether the sample is one that the readers answer for. If so, sets the extent. */
bool capture_list_is_deep(const struct capture_list *list, const struct event *event,
                          struct stack_extent *extent);

DEFINE_AUTO(captured_thread, captured_thread_release)
