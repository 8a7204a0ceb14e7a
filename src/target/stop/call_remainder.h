/* What is left to do of a system call that a stop has ended early, as steps for the stub. */
#pragma once

#include "target/stop/call_stub.h"

struct call_progress {
    uint64_t deadline; /* 0 if it has none, or that is unknown and its timeout starts again */
    bool was_asleep;   /* until the stop, so its time had not run out */
};

/* Whether a call with this result may have more to do. It does not use the first argument. */
bool call_may_be_partial(const struct call_exit *exit);

/*
 * For a call that has failed with EINTR, or may be partial. False if it needs no stub: it is
 * complete, or to make it again is enough.
 */
bool call_plan_remainder(pid_t tid, const struct call_exit *exit, struct call_progress progress,
                         struct stub_frame *frame);
