/*
 * A thread's name over time. Samples keep the name that they were taken under, but for one that
 * the thread inherited and had only for its first instants.
 */
#pragma once

#include "runtime/host.h"

struct thread_name {
    char *text;        /* the runtime's name for it, or else the kernel's */
    uint32_t serial;   /* as `name_serial` in struct sink_thread */
    char *system_text; /* the kernel's, of 15 bytes at most */
    bool is_from_runtime;
    uint64_t birth;                     /* 0 unless it still has its creator's name */
    uint64_t run_time;                  /* that its samples stand for; the caller adds to it */
    uint64_t last_change, next_reading; /* of the runtime's name */

    GHashTable *runtime_texts; /* by earlier system texts; may be NULL */
};

/* `birth` is 0 unless `text` is inherited. `text` may be NULL. */
void thread_name_init(struct thread_name *name, const char *text, uint64_t birth);
void thread_name_clear(struct thread_name *name);

/* The kernel has this name for it from `time` on. */
void thread_name_set(struct thread_name *name, const char *text, uint64_t time);

/* Call it before each sample. It asks the runtime, if that is due. */
void thread_name_update(struct thread_name *name, struct runtime_process *process, pid_t tid,
                        uint64_t time);
