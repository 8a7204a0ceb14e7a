/* The kernel's records in a perf.data file, whose layout depends on what each event asked for. */
#pragma once

#include "import/perf_data/head.h"

struct perf_data_record {
    struct perf_event_header header;
    struct cursor body;
    uint32_t event; /* its index */
    uint64_t time;  /* 0 if it has none */
};

/* Fills in the event and the time. The head must have an event. */
void perf_data_record_identify(struct perf_data_record *record, const struct perf_data_head *head);

static inline bool perf_data_is_of_user(const struct perf_data_record *record)
{
    unsigned mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN;
}

/* What it lacks is zero or empty. */
struct perf_data_sample {
    pid_t pid, tid;
    bool is_in_user;
    uint64_t address, period;
    struct cursor readings; /* of a group of counters; see perf_data_next_reading() */
    struct cursor chain;    /* addresses and PERF_CONTEXT marks, innermost first */
    struct cursor registers, stack;
};

/* False if the record is too short for its layout. */
bool perf_data_sample_read(struct perf_data_sample *sample, const struct perf_data_record *record,
                           const struct perf_event_attr *attribute);

/* Takes a counter's id and its total so far off `readings`. */
bool perf_data_next_reading(struct cursor *readings, const struct perf_event_attr *attribute,
                            uint64_t *id, uint64_t *total);
