/*
 * A plain user gets no sample while the program is in the kernel, but the clock that paces samples
 * runs on. Nor does a sample cover the part of a period that each thread runs last. The scheduler's
 * ticks, which know user time from kernel time, tell the two apart.
 */
#pragma once

#include "record/unwind/unwind_stage.h"

struct kernel_time {
    const GArray *pids; /* of the processes that the others descend from */

    struct cpu_ticks total;   /* of all processes, at the last reading */
    struct cpu_ticks sampled; /* the part of that in which sampling was on */
    uint64_t last_reading, next_reading;
};

void kernel_time_init(struct kernel_time *meter, const GArray *pids);

/* How much of `missed`, the part of `cpu_time` for which no sample was taken, is the kernel's. */
uint64_t kernel_time_estimate(struct kernel_time *meter, const struct unwind_stage *unwind_stage,
                              uint64_t cpu_time, uint64_t missed);
