/*
 * Numbers the rows of a recording's thread table. A thread has one for each name that it was
 * sampled under. Threads may have any name, so a process has a row of its own, without samples.
 */
#pragma once

#include "record/file/stack_table.h"

struct thread_entry {
    pid_t pid;
    uint32_t row, name_serial;
    char *name;
    GHashTable *earlier_rows; /* by name; may be NULL */
    struct stack_trail trail;
};

struct thread_rows {
    GHashTable *threads, *processes; /* of struct thread_entry, by their ids */
    uint32_t count;
};

struct thread_rows thread_rows_make(void);
void thread_rows_clear(struct thread_rows *rows);

/* For the next file of a series. */
void thread_rows_restart(struct thread_rows *rows);

/* For a sample. It adds the rows that are new, or have a new name, to the batch. */
struct thread_entry *thread_rows_use(struct thread_rows *rows, const struct sink_thread *thread,
                                     struct write_batch *batch);

/* These two are as in struct sink_type. */
void thread_rows_rename(struct thread_rows *rows, const struct sink_thread *thread,
                        struct write_batch *batch);
void thread_rows_forget(struct thread_rows *rows, pid_t pid, pid_t tid);
