/*
 * Stops running threads by ptrace, one period of CPU time apart, and copies their registers and
 * stacks. All calls but ptrace_scheduler_rescue() must come from one thread.
 */
#pragma once

#include "sampler/sampler.h"

/* It starts paused. `sampler` says how much stack is needed. */
struct ptrace_scheduler *ptrace_scheduler_create(struct sampler *sampler,
                                                 const struct sampler_options *options);
void ptrace_scheduler_destroy(struct ptrace_scheduler *scheduler);

void ptrace_scheduler_set_paused(struct ptrace_scheduler *scheduler, bool is_paused,
                                 struct batch *batch);

/* Adds news of the processes, and sets the batch's time and totals. Returns when one last began. */
uint64_t ptrace_scheduler_scan(struct ptrace_scheduler *scheduler, struct batch *batch);

/* Takes the samples that are due. Returns when to call it again, unless a SIGCHLD comes first. */
uint64_t ptrace_scheduler_work(struct ptrace_scheduler *scheduler, struct batch *batch);

/* Whether a thread that was asked to stop has yet to do so. */
bool ptrace_scheduler_is_waiting(const struct ptrace_scheduler *scheduler);

/*
 * For another thread to call when the sampling thread seems stuck. An exec waits until we have
 * reaped the threads that it killed while we held them, and meanwhile makes us wait to trace any
 * other.
 */
void ptrace_scheduler_rescue(struct ptrace_scheduler *scheduler);
