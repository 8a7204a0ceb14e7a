/*
 * The code that an instrumented binary carries. It runs when a thread or a forked process first
 * enters the binary, which may be before the C library works, so it makes its own system calls.
 */
#pragma once

#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "cover/instrument/probe_layout.h"

#if defined(__x86_64__)
#include "machine_x86_64.h"
#else
#include "machine_aarch64.h"
#endif

/* Returns the result, or minus an error number. */
#define SYSTEM_CALL(name, ...) SYSTEM_CALL_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...) \
    machine_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* One module's. A forked child inherits it. */
struct probe_state {
    struct lane_table *table;
    uint64_t first_thread_block;
    char *mapped_lane; /* a lane whose counters are in the file, or NULL */
    bool has_warned, is_atomic;
    char path[PATH_MAX];
    char buffer[PATH_MAX];
};

_Static_assert(sizeof(struct probe_state) <= PROBE_STATE_SIZE, "the state must fit its room");
_Static_assert(sizeof(struct probe_header) == 72, "entry_*.S leaves this much room");

static inline char *probe_lane_at(const struct probe_header *header, size_t lane)
{
    return (char *)header + header->lanes + lane * PROBE_LANE_SIZE;
}

static inline struct probe_state *probe_state_of(const struct probe_header *header)
{
    return (struct probe_state *)(probe_lane_at(header, 0) - PROBE_STATE_SIZE);
}

void *memset(void *start, int value, size_t size);
void *memcpy(void *restrict start, const void *restrict source, size_t size);

void probe_enter(const struct probe_header *header);
void probe_start(const struct probe_header *header);

/* Puts counters of the results file, which nobody else is using, behind a lane. Else it warns. */
void probe_attach(const struct probe_header *header, char *lane);

/* For a lane that threads are to share. If its counts cannot be kept exact, it records that. */
void probe_prepare_sharing(const struct probe_header *header, char *lane);
