/*
 * Where a reader runs. At home, on the CPU of its ring, it preempts the sampled thread. Where the
 * scheduler will not let it, it gets that CPU mostly at the thread's system calls, and stops from
 * there would pile the samples up on those. So it then goes away for a while, and stops the thread
 * from another CPU.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    PLACEMENT_SETS = 8192 / CPU_SETSIZE /* Linux allows no more CPUs */
};

struct placement {
    cpu_set_t home[PLACEMENT_SETS], elsewhere[PLACEMENT_SETS];
    bool is_away;
    uint64_t absence, return_time;
};

/* All of these move the calling thread. */
void placement_init(struct placement *placement, int cpu);

/* It stays if it may use no other CPU. */
void placement_leave(struct placement *placement);

void placement_return_if_due(struct placement *placement);
