/*
 * A hardware breakpoint on every thread of a process, present and future. Each hit is a sample in
 * the engine's rings. It sends no signal, and goes away with us however we end.
 *
 * A thread has four debug registers. Its runtime's breakpoint, which is this one or V8's probe
 * (sampler/perf/probe.h), takes one, and the GDB interface's another. A thread that is born while
 * this one is being set may get it up to three times, which still fits.
 */
#pragma once

#include "sampler/perf/group.h"

/* Makes an event of any layout a breakpoint that is on. */
void perf_breakpoint_describe(struct perf_event_attr *attribute, uint64_t address);

/* Whether this machine has breakpoints that can write beside that group. */
bool perf_breakpoint_check(const struct perf_group *group, GError **error);

/* A ring does not say which event wrote a sample, so hits have a size of copy that no other has. */
static inline uint32_t perf_breakpoint_copy_size(uint32_t largest_copy)
{
    return (MIN(largest_copy, 62 << 10) & ~1023) - sizeof(uint64_t);
}

bool perf_breakpoint_is_hit(uint32_t copy_size);

struct perf_breakpoint_request {
    const struct perf_group *group;
    const GArray *rings; /* they must outlive the breakpoint */
    uint32_t largest_copy;
    pid_t pid;
    uint64_t address;
};

struct perf_breakpoint *perf_breakpoint_open(struct perf_breakpoint_request request,
                                             GError **error);

/* Returns how many hits found no room in the rings. */
uint64_t perf_breakpoint_close(struct perf_breakpoint *breakpoint);
