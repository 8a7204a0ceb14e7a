/*
 * Holds the descriptors of perf events, however many. Attaching takes several for each thread and
 * CPU, which soon exceeds the limit on open files. That limit is for each table of descriptors, so
 * the overflow goes to threads that have a table of their own.
 */
#pragma once

#include "sampler/perf_ring.h"

/* The rings must outlive it. */
struct perf_bank *perf_bank_create(const GArray *rings);
void perf_bank_destroy(struct perf_bank *bank);

/* Opens an event that writes to the ring. `role` is the caller's. Returns 0 or an errno. */
int perf_bank_open(struct perf_bank *bank, struct perf_event_attr *attribute, pid_t tid,
                   const struct perf_ring *ring, int role);

/* Calls `visit` for each event, perhaps on another thread, and waits for that. */
void perf_bank_visit(struct perf_bank *bank, void (*visit)(int fd, int role, void *context),
                     void *context);
