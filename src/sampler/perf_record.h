/* The kernel's records, turned into events. */
#pragma once

#include "sampler/perf_ring.h"

uint64_t perf_record_time(const struct perf_event_header *record);

void perf_record_add(const struct perf_event_header *record, const struct perf_layout *layout,
                     struct batch *batch, struct sampler_totals *totals);
