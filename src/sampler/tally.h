/* Turns the running totals that samples carry into what each thread counted since its last one. */
#pragma once

#include "sampler/batch.h"
#include "sampler/counters.h"

struct tally *tally_create(const struct counter_set *set);
void tally_destroy(struct tally *tally);

/* On entry a sample's `counts` are empty, or the id of its group and then each member's total. */
void tally_apply(struct tally *tally, struct batch *batch);
