/* System calls in another process, made from arch/stub.h so that its tracer may die at any time. */
#pragma once

#include "arch/stub.h"
#include "target/stop/freeze.h"

struct injected_call {
    const uint8_t *entry; /* in our copy of the stub */
    int64_t number;
    uint64_t arguments[6];
};

/*
 * Has a frozen thread that is owed no signal start a new one, and leaves it as it was. The new one
 * blocks every signal, is stopped, and ends if it is let go. `stub` is the stub's address there.
 * Returns 0, or a negative errno: -EINTR if another thread or a later try may succeed.
 */
int inject_thread(const struct freeze *freeze, uint64_t stub, struct stopper *parent,
                  struct stopper *child);

/* The rest are for such a new thread. */

/* Makes that the place where it goes on, with its other registers from `words`. */
bool inject_resume_at(struct stopper *thread, uint64_t stub, const uint8_t *entry);

/* Returns what the kernel does: a negative errno on failure. */
int64_t inject_call(struct stopper *thread, uint64_t stub, struct injected_call call);

/* Lets it go on, and waits for its end. */
void inject_run_to_end(struct stopper *thread);
