/*
 * Decides which samples to keep by their time. The user pauses and resumes; a recording that starts
 * paused also runs while any process is in a region that it has marked. We hear of regions a few
 * milliseconds late, so the sampler stays on for a while after one, and samples outside them are
 * dropped. Any thread may call these.
 */
#pragma once

#include "sampler/sampler.h"

/* `is_paused` is how the sampler is now. */
struct region_filter *region_filter_create(struct sampler *sampler, bool is_paused);
void region_filter_destroy(struct region_filter *filter);

void region_filter_set_paused(struct region_filter *filter, bool is_paused);

/* A process has entered its first region or left its last. */
void region_filter_mark_region(struct region_filter *filter, bool is_open, uint64_t time);

/* All that happened up to `time` has been judged. */
void region_filter_advance(struct region_filter *filter, uint64_t time);

/* Whether there have been regions. Until then, everything that the sampler takes counts. */
bool region_filter_has_regions(const struct region_filter *filter);

/* How much of the time from `start` to `end` counts. */
uint64_t region_filter_overlap(struct region_filter *filter, uint64_t start, uint64_t end);

/* The share of the regions' time that had passed before the sampler was on. */
double region_filter_missed_share(struct region_filter *filter);
