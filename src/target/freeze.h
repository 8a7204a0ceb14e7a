/*
 * Holds every thread of a process still, so that its code can be changed. All calls must come from
 * one thread of ours, which must not be killed meanwhile.
 */
#pragma once

#include "target/stopper.h"
#include "target/target.h"

struct freeze {
    const struct target *target;
    stopper_restarter *restart_broken_call;

    GArray *threads; /* of struct stopper */

    /* Private. */
    GArray *late;
    int memory;
};

/* Fill in the first two fields. Whatever it returns, end with freeze_clear(). */
bool freeze_begin(struct freeze *freeze, GError **error);
/* Lets the threads go on. */
void freeze_clear(struct freeze *freeze);

static inline struct stopper *freeze_thread(const struct freeze *freeze, size_t index)
{
    return &g_array_index(freeze->threads, struct stopper, index);
}

/* Writes even where the process may not, and the kernel keeps its instruction caches in step. */
bool freeze_write(const struct freeze *freeze, uint64_t address, const void *bytes, size_t size);

enum freeze_stop {
    FREEZE_AT_TRAP,     /* the signal is dropped */
    FREEZE_BEFORE_CALL, /* follow it with freeze_settle() */
    FREEZE_ELSEWHERE,
    FREEZE_GONE,
};

/* Lets one thread run until it traps, gets a signal, begins a system call, or the time is up. */
enum freeze_stop freeze_run(struct stopper *thread, uint64_t patience);

/* Takes a thread from the edge of a system call to an ordinary stop. */
bool freeze_settle(struct stopper *thread);

/*
 * Has a thread that is owed no signal make one system call, with `words` as its registers, and
 * leaves it as it was. `words` become the registers after the call.
 */
bool freeze_call(struct stopper *thread, uint64_t words[STOPPER_MAX_WORDS]);

/* Whether the process has a seccomp filter that we lack, which may kill it for such a call. */
bool freeze_is_sandboxed(pid_t pid);
