/*
 * Follows process trees by scanning /proc, and reports what perf events would have: forks, execs,
 * executable mappings, new names and exits. What comes and goes between two scans is missed.
 */
#pragma once

#include "sampler/batch.h"
#include "target/task.h"

struct proc_scanner_listener {
    /* Returns the listener's own state for the thread. */
    void *(*born)(void *context, pid_t pid, pid_t tid, bool is_new);
    void (*gone)(void *context, void *state);
    void *context;
};

/* With `awaits_exec`, nothing is reported of a process until it runs another program. */
struct proc_scanner *proc_scanner_create(const GArray *pids, bool awaits_exec,
                                         struct proc_scanner_listener listener);
void proc_scanner_destroy(struct proc_scanner *scanner);

/* Adds what has changed. Each event has the earliest time at which it may have happened. */
void proc_scanner_scan(struct proc_scanner *scanner, struct batch *batch);

/* The listener's state for a thread, or NULL. */
void *proc_scanner_find(const struct proc_scanner *scanner, pid_t tid);
size_t proc_scanner_thread_count(const struct proc_scanner *scanner);
void proc_scanner_visit(const struct proc_scanner *scanner,
                        void (*visit)(void *context, void *state));

/* Tells it that a thread has ended. The next scan reports that. */
void proc_scanner_note_exit(struct proc_scanner *scanner, pid_t tid);

/*
 * Call it while a thread is stopped at `pc`, to report first what its sample depends on. `status`
 * is the thread's of a moment ago. False if there should be no sample. It may end threads.
 */
bool proc_scanner_prepare_sample(struct proc_scanner *scanner, pid_t tid,
                                 const struct task_status *status, uint64_t pc,
                                 struct batch *batch);

/* When a process last began or executed; the present, while the first has yet to. */
uint64_t proc_scanner_last_start(const struct proc_scanner *scanner);

/* The CPU time that the processes have used, up to the last scan. */
uint64_t proc_scanner_cpu_time(const struct proc_scanner *scanner);
