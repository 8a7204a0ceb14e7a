/* Lets one thread of a frozen process run for a moment. */
#pragma once

#include <signal.h>

#include "target/stop/stopper.h"

enum {
    RESUME_CALL_STOP = SIGTRAP | 0x80 /* at the entry or exit of a system call */
};

/* Returns true if the time ran out; false if it got a signal, began a system call, or ended. */
bool resume_briefly(struct stopper *thread, uint64_t time);

/* Whether it takes up a system call when it goes on. */
bool resume_is_in_call(const struct stopper *thread);

/*
 * Makes sure that its registers say how it is to go on, so that they can be put back after a call
 * of ours. False if it is now owed a signal, or has ended.
 */
bool resume_prepare_for_loan(struct stopper *thread);
