/* The records of a perf.data file, unpacked and put in the order of time. */
#pragma once

#include "import/perf_data/head.h"
#include "sampler/perf/decode.h"

/* The record is valid for the one call. */
typedef void perf_data_visitor(void *context, const struct perf_record *record);

/*
 * Visits the kernel's records, and adds perf's own to the head. Returns NULL, or a clause that says
 * what ended it early.
 */
const char *perf_data_stream(struct perf_data_head *head, perf_data_visitor *visit, void *context);
