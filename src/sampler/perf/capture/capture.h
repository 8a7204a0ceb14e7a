/*
 * Captures stacks that are deeper than the kernel's copy, at the moment of their sample.
 *
 * A deep thread gets an event of its own, whose samples wake a reader on the same CPU
 * (sampler/perf/capture/reader.h). Its two series of samples then share its time: the usual ones
 * count while its stack fits their copy, and the reader's count while it does not. No other thread
 * pays for that, and it ends when the thread has not been deep for a while.
 */
#pragma once

#include "sampler/perf/group.h"
#include "sampler/sampler.h"

/* NULL if there is no locked memory for it. The group and the sampler must outlive it. */
struct perf_capture *perf_capture_create(const GArray *cpus, const struct perf_group *group,
                                         const struct sampler *sampler,
                                         const struct sampler_options *options);
void perf_capture_destroy(struct perf_capture *capture);

/* The calls below must not overlap. */

void perf_capture_set_paused(struct perf_capture *capture, bool is_paused);

/* Takes what the readers have so far, and with `is_last` ends them. Call it before a batch is read.
 */
void perf_capture_gather(struct perf_capture *capture, bool is_last);

/* Puts that in the place of the batch's deep samples, and returns how many of those there were. */
size_t perf_capture_merge(struct perf_capture *capture, struct batch *batch);

/* Samples that found no room, since the start. */
uint64_t perf_capture_lost(const struct perf_capture *capture);
