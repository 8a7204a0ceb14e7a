/*
 * Gets the threads out of the way of a change. A thread anywhere between its first byte and its
 * last, or with a call or a signal handler open there, would run half the old code and half the
 * new.
 */
#pragma once

#include "patch/apply/guard.h"
#include "runtime/edits/edit_record.h"
#include "runtime/host.h"

enum {
    VACATE_BARRIER_COUNT = 3 /* each takes a self_jump of the guard's capacity */
};

/*
 * Lets each thread that is in the way run on alone, for at most `patience`. Either record may be
 * NULL. Returns a thread that still is, or 0.
 */
pid_t vacate(struct guard *guard, struct runtime_process *process,
             const struct edit_record *outgoing, const struct edit_record *incoming,
             uint64_t patience);
