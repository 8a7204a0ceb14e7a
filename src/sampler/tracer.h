/*
 * Stops running threads by ptrace, one period of CPU time apart, and copies their registers and
 * stacks. All calls but tracer_rescue() must come from one thread.
 */
#pragma once

#include "sampler/sampler.h"

/* It starts paused. `sampler` says how much stack is needed. */
struct tracer *tracer_create(struct sampler *sampler, const struct sampler_options *options);
void tracer_destroy(struct tracer *tracer);

void tracer_set_paused(struct tracer *tracer, bool is_paused, struct batch *batch);

/* Adds news of the processes, and sets the batch's time and totals. Returns when one last began. */
uint64_t tracer_take_census(struct tracer *tracer, struct batch *batch);

/* Takes the samples that are due. Returns when to call it again, unless a SIGCHLD comes first. */
uint64_t tracer_work(struct tracer *tracer, struct batch *batch);

/* Whether a thread that was asked to stop has yet to do so. */
bool tracer_is_waiting(const struct tracer *tracer);

/*
 * For another thread to call when the tracer's seems stuck. An exec waits until we have reaped the
 * threads that it killed while we held them, and meanwhile makes us wait to trace any other.
 */
void tracer_rescue(struct tracer *tracer);
