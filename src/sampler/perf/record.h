/* Decodes the kernel's perf records into the events of a batch. */
#pragma once

#include "base/binary/cursor.h"
#include "sampler/perf/ring.h"

uint64_t perf_record_time(const struct perf_event_header *record);

void perf_record_add(const struct perf_event_header *record, const struct perf_layout *layout,
                     struct batch *batch, struct sampler_totals *totals);

/* The build id or the inode in a PERF_RECORD_MMAP2, whose header has these `flags`. */
void perf_record_read_identity(struct cursor *body, uint16_t flags, struct map_entry *map);
