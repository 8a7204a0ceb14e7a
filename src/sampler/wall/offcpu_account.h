/*
 * Accounts for one thread's time off the CPU, without waking it.
 *
 * The kernel's schedstat says how long the thread has run and how long it has waited for a CPU, so
 * it was blocked for the rest of the elapsed time. That makes the amounts exact. Polls give the
 * stacks: a block that a poll sees gets at most the time between the polls before and after it.
 * What is left belongs to blocks too short to catch.
 */
#pragma once

#include "sampler/batch.h"
#include "sampler/deep_threads.h"
#include "target/task.h"

struct offcpu_account {
    struct task task;
    uint64_t period;
    uint32_t copy_size;
    struct deep_threads *deep_threads;

    uint64_t last_poll, last_change;
    struct task_schedule schedule; /* at the last poll */
    uint64_t origin;               /* when its schedstat would have started, had it never blocked */
    uint64_t blocked_time;         /* that has been reported since */
    uint64_t carried[THREAD_STATE_COUNT]; /* time too short for a sample */
    int64_t voluntary_switches;

    uint32_t block; /* the number of the last one that was seen */
    bool is_blocked, is_waking;
    uint64_t allowance; /* time since that block which the next may claim */
    uint64_t next_copy;
};

/* Forgets the past: time counts from now, or for a thread that is new, from `birth`, if not 0. */
void offcpu_account_start(struct offcpu_account *account, uint64_t birth);

/* Adds events for the time since the last poll. False if the thread has ended. */
bool offcpu_account_poll(struct offcpu_account *account, struct batch *batch);

/* The thread ended at `time`. */
void offcpu_account_close(struct offcpu_account *account, uint64_t time, struct batch *batch);
