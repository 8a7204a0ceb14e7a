/*
 * Tells us each time that one thread executes an address, with its registers: a hardware breakpoint
 * that is a perf event. It sends no signal, and goes away with us however we end.
 */
#pragma once

#include "sampler/perf/ring.h"

struct perf_probe_hit {
    uint64_t time;
    struct registers registers;
};

/* NULL, with errno, if the machine has no breakpoint or locked memory to spare. */
struct perf_probe *perf_probe_open(pid_t tid, uint64_t address);
void perf_probe_close(struct perf_probe *probe);

/* Appends the new hits, as struct perf_probe_hit. Returns how many more found no room. */
uint64_t perf_probe_drain(struct perf_probe *probe, GArray *hits);
