/*
 * Holds the descriptors of perf events, however many. Attaching takes several for each thread and
 * CPU, which soon exceeds the limit on open files. That limit is for each table of descriptors, so
 * the overflow goes to threads that have a table of their own.
 */
#pragma once

#include "sampler/perf/ring.h"

/* The rings must outlive it. It takes at most one part in `divisor` of our own table. */
struct perf_fd_pool *perf_fd_pool_create(const GArray *rings, unsigned divisor);
void perf_fd_pool_destroy(struct perf_fd_pool *pool);

/* What a caller does every millisecond while it waits for those threads. `run` may be NULL. */
struct perf_idle_work {
    void (*run)(void *context);
    void *context;
};

void perf_fd_pool_set_idle_work(struct perf_fd_pool *pool, struct perf_idle_work idle_work);

/*
 * Opens a group that writes to the ring; without a ring, it counts on every CPU. `role` is
 * the caller's. Returns 0 or an errno.
 */
int perf_fd_pool_open(struct perf_fd_pool *pool, struct perf_event_attr *members, size_t count,
                      pid_t tid, const struct perf_ring *ring, int role);

typedef void perf_fd_pool_visitor(int fd, int role, void *context);

/* Calls `visit` for each leader, perhaps on another thread, and waits for that. */
void perf_fd_pool_visit(struct perf_fd_pool *pool, perf_fd_pool_visitor *visit, void *context);

/* Visits and closes those of a thread's events that no other thread can have inherited. */
void perf_fd_pool_close_own(struct perf_fd_pool *pool, pid_t tid, perf_fd_pool_visitor *visit,
                            void *context);

/* Closes all that were opened on a thread, and so takes them from its heirs too. */
void perf_fd_pool_close_thread(struct perf_fd_pool *pool, pid_t tid);
