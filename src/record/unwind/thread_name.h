/*
 * A thread's name over time, and its rows in the recording's thread table: one for each name that
 * it was sampled under. A name that it inherited and had only for its first instants gets none.
 */
#pragma once

#include "runtime/host.h"

struct thread_name {
    char *text;       /* the runtime's name for it, or else the kernel's */
    uint32_t row;     /* for `text`; 0 until the caller sets it */
    bool row_is_sent; /* with this text */

    char *system_text; /* the kernel's, of 15 bytes at most */
    bool is_from_runtime;
    uint64_t birth;                     /* 0 unless it still has its creator's name */
    uint64_t run_time;                  /* that its samples stand for; the caller adds to it */
    uint64_t last_change, next_reading; /* of the runtime's name */
    GHashTable *rows;                   /* by earlier texts; may be NULL */
    GHashTable *runtime_texts;          /* by earlier system texts; may be NULL */
};

/* `birth` is 0 unless `text` is inherited. `text` may be NULL. */
void thread_name_init(struct thread_name *name, const char *text, uint64_t birth);
void thread_name_clear(struct thread_name *name);

/* The kernel has this name for it from `time` on. */
void thread_name_set(struct thread_name *name, const char *text, uint64_t time);

/* Call it before each sample. It asks the runtime, if that is due. */
void thread_name_update(struct thread_name *name, struct runtime_process *process, pid_t tid,
                        uint64_t time);

/* For a new file of a series. */
void thread_name_forget_rows(struct thread_name *name);
