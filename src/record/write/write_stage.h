/*
 * The recorder's last stage: a thread that names frames and writes the recording, since symbols and
 * disks can take seconds. It waits for debuginfod only once every sample is written.
 */
#pragma once

#include <stdio.h>

#include "profile/quality.h"
#include "record/sink.h"
#include "record/write/series.h"
#include "record/write/write_batch.h"

struct write_stage_outcome {
    struct quality_counts stacks;
    uint64_t unfocused;    /* samples that the focus left out */
    GPtrArray *complaints; /* the stage's own warnings, for the caller to free */
};

/* Writes the recording's header at once. `path` is for messages, and `series` may be NULL. */
struct write_stage *write_stage_start(FILE *stream, const char *path,
                                      const struct sink_header *header, const struct series *series,
                                      GError **error);

/* Takes the batch. It waits while 64 MiB are queued, and the collector then drops samples. */
void write_stage_send(struct write_stage *stage, struct write_batch *batch);

bool write_stage_has_failed(const struct write_stage *stage);

/* Waits until the last batch is written, and frees the stage. */
bool write_stage_finish(struct write_stage *stage, struct write_stage_outcome *outcome,
                        GError **error);
