/*
 * Keeps each thread's progress towards its next sample with that thread.
 *
 * When the kernel switches between two threads that inherited the same events, it swaps the events
 * instead of stopping one set and starting the other (context_equiv() in kernel/events/core.c). A
 * thread that hands each request to a new one so gives away the part of a period that it has run,
 * and is never sampled. Among lasting threads the swap is harmless, and saves most of what we add
 * to a context switch. So only threads that keep making brief ones get a marker: an event that
 * counts nothing, and that rules out the swap.
 *
 * From Linux 6.12, a marker that is inherited and reads counts in its samples covers all later
 * descendants, until it is closed. Before that, a marker that is not inherited covers the later
 * children, for life.
 */
#pragma once

#include "sampler/batch.h"
#include "sampler/perf/group.h"

struct perf_isolation *perf_isolation_create(const struct perf_group *group);
void perf_isolation_destroy(struct perf_isolation *isolation);

/* Opens and closes markers to suit the batch's births and exits. */
void perf_isolation_follow(struct perf_isolation *isolation, const struct batch *batch);
