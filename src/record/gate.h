/*
 * When samples count. The user pauses and resumes; a recording that starts paused also runs while
 * any process is in a region that it has marked. We hear of regions a few milliseconds late, so the
 * sampler stays on for a while after one, and what it takes outside them is sorted out by its time.
 * Any thread may call these.
 */
#pragma once

#include "sampler/sampler.h"

/* `is_paused` is how the sampler is now. */
struct gate *gate_create(struct sampler *sampler, bool is_paused);
void gate_destroy(struct gate *gate);

void gate_set_paused(struct gate *gate, bool is_paused);

/* A process has entered its first region or left its last. */
void gate_mark_region(struct gate *gate, bool is_open, uint64_t time);

/* All that happened up to `time` has been judged. */
void gate_advance(struct gate *gate, uint64_t time);

/* Whether there have been regions. Until then, everything that the sampler takes counts. */
bool gate_has_regions(const struct gate *gate);

/* How much of the time from `start` to `end` counts. */
uint64_t gate_overlap(struct gate *gate, uint64_t start, uint64_t end);

/* The share of the regions' time that had passed before the sampler was on. */
double gate_missed_share(struct gate *gate);
