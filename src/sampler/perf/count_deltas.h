/* Turns the running totals in samples into what each thread counted since its last sample. */
#pragma once

#include "sampler/batch.h"
#include "sampler/events/counters.h"

/* A thread has a group for each CPU and each size of copy, and each counts for itself. */
struct counter_reading {
    uint64_t group;
    size_t cause; /* the member that took the sample */
    uint64_t totals[COUNTER_SET_MAX];
};

struct count_deltas *count_deltas_create(const struct counter_set *set);
void count_deltas_destroy(struct count_deltas *deltas);

/*
 * On entry a sample's `counts` are empty or a struct counter_reading. One that the leader did not
 * take is left with no weight, and with the count of its own cause only.
 */
void count_deltas_apply(struct count_deltas *deltas, struct batch *batch);
