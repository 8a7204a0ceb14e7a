/*
 * Holds every thread of a process still, so that its code can be changed. All calls must come from
 * one thread of ours.
 */
#pragma once

#include "target/stop/stopper.h"
#include "target/target.h"

struct freeze {
    const struct target *target;
    const struct call_abi *abi;

    GArray *threads; /* of struct stopper */

    /* Private. */
    GArray *asked, *late;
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

/* Whether the process has a seccomp filter that we lack, which may kill it for our calls. */
bool freeze_is_sandboxed(pid_t pid);
