/*
 * Follows a family of processes by looking at /proc, and reports what perf events would have:
 * forks, execs, executable mappings, new names and exits. What comes and goes between two looks is
 * missed.
 */
#pragma once

#include "sampler/batch.h"
#include "target/task.h"

struct census_listener {
    /* Returns the listener's own state for the thread. */
    void *(*born)(void *context, pid_t pid, pid_t tid, bool is_new);
    void (*gone)(void *context, void *state);
    void *context;
};

/* With `awaits_exec`, nothing is reported of the process until it runs another program. */
struct census *census_create(pid_t pid, bool awaits_exec, struct census_listener listener);
void census_destroy(struct census *census);

/* Adds what has changed. Each event has the earliest time at which it may have happened. */
void census_take(struct census *census, struct batch *batch);

/* The listener's state for a thread, or NULL. */
void *census_find(const struct census *census, pid_t tid);
size_t census_thread_count(const struct census *census);
void census_visit(const struct census *census, void (*visit)(void *context, void *state));

/* Tells it that a thread has ended. The next census reports that. */
void census_note_exit(struct census *census, pid_t tid);

/*
 * Call it while a thread is stopped at `pc`, to report first what its sample depends on. `status`
 * is the thread's of a moment ago. False if there should be no sample. It may end threads.
 */
bool census_prepare_sample(struct census *census, pid_t tid, const struct task_status *status,
                           uint64_t pc, struct batch *batch);

/* When a process last began or executed; the present, while the first has yet to. */
uint64_t census_last_start(const struct census *census);

/* The CPU time that the family has used, up to the last census. */
uint64_t census_cpu_time(const struct census *census);
