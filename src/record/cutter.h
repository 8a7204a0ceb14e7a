/*
 * Cuts a recording into a series, on the thread that unwinds. Sampling never stops for it: between
 * two batches the tracker forgets what it has sent, and so sends all that the next file needs
 * again.
 */
#pragma once

#include "record/series.h"
#include "record/tracker.h"

/* With `keeps_stacks`, a thread that stays blocked over a cut keeps its stack. */
struct cutter *cutter_create(const struct series *series, struct tracker *tracker,
                             uint64_t start_time, bool keeps_stacks);
void cutter_destroy(struct cutter *cutter);

bool cutter_is_due(const struct cutter *cutter, uint64_t time);

/* Call it on each parcel that is sent. */
void cutter_note(struct cutter *cutter, const struct parcel *parcel);

/* Call it when a file's last parcel has been sent. */
void cutter_cut(struct cutter *cutter, uint64_t time);
