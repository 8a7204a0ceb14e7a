/*
 * A thread that we add to a frozen process for the time of a change. It makes our system calls, and
 * holds a plan: writes that bring the code to a valid state, and what to unmap and close. If we are
 * killed, the kernel lets it go with the others, and it carries the plan out and ends.
 */
#pragma once

#include "base/containers/each.h"
#include "code/elf/parts.h"
#include "target/stop/freeze.h"

struct guard_write {
    uint64_t address;
    const uint8_t *bytes; /* must last until the plan is carried out or replaced */
    size_t size;
};

struct guard {
    const struct freeze *freeze;
    size_t capacity; /* no plan writes more bytes than this */

    /* Private. */
    struct stopper thread;
    uint64_t stub;
    GBytes *padding; /* what the stub covers */
    struct extent area;
    unsigned plan_count;
    uint64_t cleanup; /* the address of the calls that follow the plan's writes */
    GArray *writes;
    struct extent unwanted;
    int64_t memory_fd, file_fd;
};

enum guard_result {
    GUARD_DONE,
    GUARD_AGAIN, /* the process is in the way for now */
    GUARD_FAILED,
};

/* False if the process may be killed for the guard's calls. */
bool guard_check_sandbox(pid_t pid, GError **error);

/* Fill in the first two fields, and zero the rest. Whatever it returns, end with guard_clear(). */
enum guard_result guard_begin(struct guard *guard, GError **error);
/* Carries the plan out, and ends the thread. */
void guard_clear(struct guard *guard);

/*
 * Replaces the plan, in one step. `writes` has struct guard_write, in their order. `unwanted` is to
 * be unmapped after them, and may be empty.
 */
bool guard_set_plan(struct guard *guard, GArray *writes, struct extent unwanted);
/* Makes the plan's writes now, and takes them out of it. */
void guard_make_writes(struct guard *guard);

/* Maps executable memory for an edit's record, which the present plan has as unwanted. */
enum guard_result guard_map_record(struct guard *guard, struct extent range, GError **error);
/* Likewise, shared memory for counters. Sets `*fd` to a descriptor of ours for it. */
enum guard_result guard_map_counters(struct guard *guard, struct extent range, int *fd,
                                     GError **error);
