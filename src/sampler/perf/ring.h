/* One buffer for each CPU, which all our events on that CPU write to. */
#pragma once

#include <linux/perf_event.h>

#include "sampler/perf/decode.h"

struct perf_ring {
    int cpu, fd;
    struct perf_event_mmap_page *page;
    size_t size; /* of its data */
};

/* An attribute with what all the events that share a ring must agree on. */
struct perf_event_attr perf_attribute(uint64_t software_event);

/* These set errno on failure. `leader` is -1 for an event that leads its own group. */
int perf_open_member(struct perf_event_attr *attribute, pid_t tid, int cpu, int leader);

static inline int perf_open(struct perf_event_attr *attribute, pid_t tid, int cpu)
{
    return perf_open_member(attribute, tid, cpu, -1);
}

/*
 * An array of a struct perf_ring for each of `cpus`, of `wanted_size` or as locked memory allows. A
 * poll is woken so many times as a ring fills, or with 0 once.
 */
GArray *perf_rings_create(const GArray *cpus, size_t wanted_size, unsigned wakeups, GError **error);

/* A ring for one event of one thread, on any CPU. It sets errno on failure. */
bool perf_ring_open(struct perf_ring *ring, struct perf_event_attr *attribute, pid_t tid,
                    size_t size);
void perf_ring_clear(struct perf_ring *ring);

/* The first of `cpus` that has no ring, or -1. Both arrays ascend. */
int perf_rings_missing_cpu(const GArray *rings, const GArray *cpus);

typedef void perf_ring_visitor(void *context, const struct perf_record *record);

/* Takes the records up to a time out of the ring. Each is valid during its visit. */
void perf_ring_read(struct perf_ring *ring, uint64_t time, perf_ring_visitor *visit, void *context);
