/*
 * The thread that names frames and writes the recording. Symbols and disks can take seconds, and
 * nothing else waits for them. It waits for debuginfod only once every sample is written.
 */
#pragma once

#include <stdio.h>

#include "profile/quality.h"
#include "record/parcel.h"
#include "record/series.h"

struct scribe_header {
    struct profile_info info;
    struct profile_event events[PROFILE_MAX_EVENTS];
    size_t event_count;
    uint64_t start_time;
    const struct series *series; /* may be NULL */
};

struct scribe_outcome {
    struct quality_counts stacks;
    uint64_t unfocused;    /* samples that the focus left out */
    GPtrArray *complaints; /* the caller's, or NULL; warnings of the scribe's own are added */
};

/* Writes the recording's header at once. `path` is for messages. */
struct scribe *scribe_start(FILE *stream, const char *path, const struct scribe_header *header,
                            GError **error);

/* Takes the parcel. */
void scribe_send(struct scribe *scribe, struct parcel *parcel);

bool scribe_has_failed(const struct scribe *scribe);

/* Waits until the last parcel is written, and frees the scribe. */
bool scribe_finish(struct scribe *scribe, struct scribe_outcome *outcome, GError **error);
