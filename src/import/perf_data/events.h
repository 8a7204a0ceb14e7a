/* perf's events as those of a profile, and what each sample counts of them. */
#pragma once

#include "import/perf_data/record.h"
#include "record/write/write_stage.h"

/* Zeros until the events are chosen. */
struct perf_data_events {
    size_t count;            /* in the profile, which needs none for one clock */
    struct id_table columns; /* from an event's index to one more than its place there */
    GHashTable *totals;      /* by a counter's id: its last reading */
    GPtrArray *sampled;      /* the names of the events that have had samples */
};

/* Fills in the header's events and rate. */
void perf_data_events_choose(struct perf_data_events *events, const struct perf_data_head *head,
                             struct write_stage_header *header);
void perf_data_events_clear(struct perf_data_events *events);

/* Appends the sample's counts to the write batch's, and returns the `counts` of its item. */
uint32_t perf_data_events_count(struct perf_data_events *events, const struct perf_data_head *head,
                                uint32_t event, const struct perf_data_sample *sample,
                                struct write_batch *write_batch);

void perf_data_events_warn(const struct perf_data_events *events, struct profile *profile);
