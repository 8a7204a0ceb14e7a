/* The processes and threads that the scanner knows. Its listener and a batch hear of each change.
 */
#pragma once

#include "sampler/ptrace/cpu_account.h"
#include "sampler/ptrace/map_watch.h"
#include "sampler/ptrace/proc_scanner.h"

struct polled_process {
    struct task leader;
    uint64_t program;
    bool awaits_exec;
    uint64_t seen; /* when it was last known to run that program */
    struct map_watch maps;
    size_t thread_count;
    struct process_clock clock;
    uint64_t children_faults;
    bool has_known_parent;
};

struct polled_thread {
    struct polled_process *process;
    pid_t tid;
    void *state;
};

struct task_table {
    struct proc_scanner_listener listener;
    GHashTable *processes, *threads; /* by their ids */
};

struct task_table task_table_make(struct proc_scanner_listener listener);
void task_table_clear(struct task_table *table);

static inline struct polled_process *task_table_process(const struct task_table *table, pid_t pid)
{
    return g_hash_table_lookup(table->processes, GINT_TO_POINTER(pid));
}

static inline struct polled_thread *task_table_thread(const struct task_table *table, pid_t tid)
{
    return g_hash_table_lookup(table->threads, GINT_TO_POINTER(tid));
}

/* NULL if it is gone. */
struct polled_process *task_table_add_process(struct task_table *table, pid_t pid, uint64_t time);

/* For a thread that has run before, and for one whose birth is to be reported. */
void task_table_add_thread(struct task_table *table, struct polled_process *process, pid_t tid);
void task_table_add_newborn(struct task_table *table, struct polled_process *process, pid_t tid,
                            pid_t parent, struct batch *batch);

/* Adds the threads that /proc lists. `batch` is NULL for those that were there before us. */
void task_table_list_threads(struct task_table *table, struct polled_process *process,
                             struct batch *batch);

/* `batch` may be NULL. A `process` of NULL stands for all. */
void task_table_end_thread(struct task_table *table, struct polled_thread *thread,
                           struct batch *batch);
void task_table_end_threads(struct task_table *table, const struct polled_process *process,
                            struct batch *batch);
