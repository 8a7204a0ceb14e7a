/*
 * Gets the threads out of the way of a change. A thread anywhere between its first byte and its
 * last, or with a call or a signal handler open there, would run half the old code and half the
 * new.
 */
#pragma once

#include "runtime/edits/edit_record.h"
#include "runtime/host.h"
#include "target/freeze.h"

/*
 * Lets each thread that is in the way run on alone, for at most `patience`. Either record may be
 * NULL. Returns a thread that still is, or 0.
 */
pid_t vacate(const struct freeze *freeze, struct runtime_process *process,
             const struct edit_record *outgoing, const struct edit_record *incoming,
             uint64_t patience);
