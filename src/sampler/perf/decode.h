/*
 * Decodes the kernel's perf records, from a ring or from a perf.data file. Their layout depends on
 * what their event asked for.
 */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "arch/arch.h"
#include "base/binary/cursor.h"
#include "target/maps.h"

struct perf_record {
    struct perf_event_header header;
    struct cursor body;
    uint32_t event; /* in a file, its index */
    uint64_t time;  /* 0 if it has none */
};

/* These two give 0 if the record has none. */
uint64_t perf_record_id(const struct perf_record *record, const struct perf_event_attr *attribute);
uint64_t perf_record_time(const struct perf_record *record,
                          const struct perf_event_attr *attribute);

static inline bool perf_record_is_of_user(const struct perf_record *record)
{
    unsigned mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN;
}

/* Any record about a thread but a sample. What its type lacks is zero, and texts lie in it. */
struct perf_news {
    pid_t pid, tid;
    pid_t parent_pid, parent_tid; /* of a fork or an exit */
    const char *name;             /* that the thread got */
    struct map_entry map;
};

struct perf_news perf_record_news(const struct perf_record *record);

/* For PERF_RECORD_LOST and PERF_RECORD_LOST_SAMPLES. */
uint64_t perf_record_lost(const struct perf_record *record);

/* What it lacks is zero or empty. */
struct perf_sample {
    pid_t pid, tid;
    bool is_in_user;
    uint64_t id, address, period;
    uint64_t enabled_time;  /* of its event, if that is read alone */
    struct cursor readings; /* of a group of counters; see perf_sample_next_reading() */
    struct cursor chain;    /* addresses and PERF_CONTEXT marks, innermost first */
    struct cursor registers, stack;
    uint64_t stack_limit; /* the most that could have been copied */
};

/* False if the record is too short for its layout. */
bool perf_sample_read(struct perf_sample *sample, const struct perf_record *record,
                      const struct perf_event_attr *attribute);

/* Takes a counter's id and its total so far off `readings`. */
bool perf_sample_next_reading(struct cursor *readings, const struct perf_event_attr *attribute,
                              uint64_t *id, uint64_t *total);

/* False if it has none. */
bool perf_sample_registers(const struct perf_sample *sample,
                           const struct perf_event_attr *attribute, const struct arch *arch,
                           struct registers *registers);
