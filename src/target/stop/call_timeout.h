/* The timeouts of system calls that a stop would start again from zero, or lengthen. */
#pragma once

#include "target/stop/call_stub.h"

/* How long the call may wait; 0 if it has no such limit. */
uint64_t call_timeout(pid_t tid, const struct system_call *call);

/* Whether a call of this number may have one. */
bool call_may_have_timeout(int64_t number);

/* Whether a stop makes it fail even when its time is up. Other calls then time out as usual. */
bool call_fails_after_timeout(int64_t number);

/* Whether the kernel leaves in its timeout the time that was left at the stop, as for select. */
bool call_counts_down(int64_t number);

/*
 * Limits `call`, which is to be the next step, to `left` nanoseconds. It is changed, or gets a step
 * before it, or if it counts down has its timeout rewritten. `done` is as for the step.
 */
void call_timeout_limit(pid_t tid, struct system_call *call, uint64_t left, uint64_t done,
                        struct stub_frame *frame);
