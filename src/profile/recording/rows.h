/* Reads the records of a recording into a profile. Samples are only checked and counted. */
#pragma once

#include "base/binary/cursor.h"
#include "profile/profile.h"
#include "profile/recording/sample_records.h"

struct recording_rows *recording_rows_create(struct profile *profile);
void recording_rows_destroy(struct recording_rows *rows);

/* Reads one chunk's records, and returns false at the first that makes no sense. */
bool recording_rows_read(struct recording_rows *rows, struct cursor records, bool *has_ended);

/* Whether reading failed at a stack of more than RECORDING_MAX_DEPTH frames. */
bool recording_rows_are_too_deep(struct recording_rows *rows);

struct recording_sample_counts {
    uint64_t sound;
    uint64_t disorder; /* the longest time by which one precedes an earlier one of its stream */
    uint64_t latest[PROFILE_MAX_STREAMS];
};

const struct recording_sample_counts *recording_rows_samples(const struct recording_rows *rows);
struct sample_tables recording_rows_sample_tables(const struct recording_rows *rows);

DEFINE_AUTO(recording_rows, recording_rows_destroy)
