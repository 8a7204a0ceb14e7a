/*
 * A thread of ours that is pinned to one CPU. A deep thread's sample there wakes it, and it takes
 * the CPU before that thread runs on. It then copies the stack, and accepts the copy if:
 *
 * - it has had the CPU from the moment of its wake-up,
 * - the thread's CPU time since the sample is no more than switching away usually takes,
 * - that time has not grown during the copy, and
 * - the top of the copy is the kernel's own, byte for byte.
 *
 * A sample at which it did not get the CPU in time leaves its weight to the next.
 * Where the scheduler seldom lets it, as before Linux 6.12 or from another cgroup, it stops the
 * thread by ptrace, and takes registers and stack anew.
 */
#pragma once

#include "sampler/perf/capture/capture_list.h"
#include "sampler/perf/ring.h"

/* `index` picks its descriptor in each captured thread. NULL if no thread can be started. */
struct capture_reader *capture_reader_start(struct capture_list *list, struct perf_ring *ring,
                                            size_t index);

/* Ends its thread. What that has read can still be taken. */
void capture_reader_stop(struct capture_reader *reader);
void capture_reader_destroy(struct capture_reader *reader);

/* Exchanges an empty batch for its samples and losses, unless it is busy adding one. */
void capture_reader_take(struct capture_reader *reader, struct batch *empty);
