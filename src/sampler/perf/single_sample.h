/* Takes one sample of a running thread, as soon as can be, without stopping it. */
#pragma once

#include "sampler/batch.h"
#include "sampler/perf/ring.h"

struct single_sample {
    struct perf_event_attr attribute;
    struct perf_ring ring;
};

/* It holds the locked memory that it will need, so call it before the engine takes the rest. */
void single_sample_init(struct single_sample *single);
void single_sample_clear(struct single_sample *single);

/*
 * Returns as the thread goes on from the sample. It gives up, with false, on one that stays in the
 * kernel, or gets no CPU in a few milliseconds. `last_cpu` is where it last ran.
 */
bool single_sample_await(struct single_sample *single, pid_t tid, int last_cpu);

/* After that, whatever it gave. If there is a sample, the event gets it and its time. */
void single_sample_take(struct single_sample *single, struct event *event, struct batch *batch);
