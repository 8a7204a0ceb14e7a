/* One look at the locks of one process: who waits, and what one of the holders is doing. */
#pragma once

#include "sampler/deep_threads.h"
#include "sampler/locks/lock_reader.h"
#include "sampler/perf/single_sample.h"

struct lock_look {
    pid_t pid;
    struct lock_reader *reader;
    uint64_t duration; /* that the look stands for */
    struct deep_threads *deep_threads;
    struct single_sample *single;
    struct batch *batch; /* gets EVENT_WAITER and EVENT_HOLDER */
};

void lock_look_take(const struct lock_look *look);
