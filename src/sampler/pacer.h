/*
 * Stops running threads by ptrace, one period of CPU time apart, and copies their registers and
 * stacks. All calls but pacer_rescue() must come from one thread.
 */
#pragma once

#include "sampler/sampler.h"

/* It starts paused. `sampler` says how much stack is needed. */
struct pacer *pacer_create(struct sampler *sampler, const struct sampler_options *options);
void pacer_destroy(struct pacer *pacer);

void pacer_set_paused(struct pacer *pacer, bool is_paused, struct batch *batch);

/* Adds news of the processes, and sets the batch's time and totals. Returns when one last began. */
uint64_t pacer_take_census(struct pacer *pacer, struct batch *batch);

/* Takes the samples that are due. Returns when to call it again, unless a SIGCHLD comes first. */
uint64_t pacer_work(struct pacer *pacer, struct batch *batch);

/* Whether a thread that was asked to stop has yet to do so. */
bool pacer_is_waiting(const struct pacer *pacer);

/*
 * For another thread to call when the pacer's seems stuck. An exec waits until we have reaped the
 * threads that it killed while we held them, and meanwhile makes us wait to trace any other.
 */
void pacer_rescue(struct pacer *pacer);
