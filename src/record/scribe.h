/*
 * The thread that names frames and writes the recording. Symbols, debug files and disks can take
 * seconds, and nothing else waits for them.
 */
#pragma once

#include <stdio.h>

#include "record/parcel.h"

/* Writes the recording's header at once. `path` is for messages. */
struct scribe *scribe_start(FILE *stream, const char *path, const struct profile_info *info,
                            uint64_t start_time, GError **error);

/* Takes the parcel. */
void scribe_send(struct scribe *scribe, struct parcel *parcel);

bool scribe_has_failed(const struct scribe *scribe);

/* Waits until the last parcel is written, and frees the scribe. */
bool scribe_finish(struct scribe *scribe, GError **error);
