/*
 * A plain user gets no sample while the program is in the kernel, but the clock that paces samples
 * runs on. So time without samples is the kernel's, as far as the scheduler's own coarse account
 * bears that out. The rest shows as a rate below the one asked for.
 */
#pragma once

#include "profile/profile.h"
#include "target/target.h"

struct kernel_time {
    pid_t pid;
    struct cpu_ticks first, last;
};

void kernel_time_init(struct kernel_time *meter, pid_t pid);

/* `sampled_time` is how much of `cpu_time` the samples stand for, lost ones included. */
uint64_t kernel_time_estimate(struct kernel_time *meter, uint64_t cpu_time, uint64_t sampled_time);
