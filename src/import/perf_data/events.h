/* perf's events as those of a profile, and what each sample counts of them. */
#pragma once

#include "import/perf_data/head.h"
#include "record/sink.h"
#include "sampler/perf/decode.h"

/* Zeros until the events are chosen. */
struct perf_data_events {
    size_t count;            /* in the profile, which needs none for one clock */
    struct id_table columns; /* from an event's index to one more than its place there */
    GHashTable *totals;      /* by a counter's id: its last reading */
    uint64_t counts[1 + PROFILE_MAX_EVENTS]; /* the first is for events without a place */
    GPtrArray *sampled;                      /* the names of the events that have had samples */
};

/* Fills in the header's events and rate. */
void perf_data_events_choose(struct perf_data_events *events, const struct perf_data_head *head,
                             struct sink_header *header);
void perf_data_events_clear(struct perf_data_events *events);

/* The sample's count of each event, until the next call; NULL if the profile has no events. */
const uint64_t *perf_data_events_count(struct perf_data_events *events,
                                       const struct perf_data_head *head, uint32_t event,
                                       const struct perf_sample *sample);

void perf_data_events_warn(const struct perf_data_events *events, struct profile *profile);
