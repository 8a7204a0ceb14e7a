/* Turns the records of our own perf events into the events of a batch. */
#pragma once

#include "sampler/batch.h"
#include "sampler/perf/decode.h"

/* `leader` describes the event that samples. Losses are counted in `totals`. */
void perf_translate(const struct perf_record *record, const struct perf_event_attr *leader,
                    struct batch *batch, struct sampler_totals *totals);

/* A sample's event, which is not yet in the batch, and lacks its stack. */
struct event perf_translate_sample(const struct perf_sample *sample, uint64_t time,
                                   const struct perf_event_attr *leader, struct batch *batch);
