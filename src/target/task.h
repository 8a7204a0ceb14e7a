/*
 * A thread's files in /proc, for reading thousands of times a second. Looking disturbs nothing.
 * Descriptors stay open while there are plenty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "target/stop/call_abi.h"

enum task_file {
    TASK_STAT,
    TASK_SCHEDSTAT,
    TASK_SYSCALL,
    TASK_FILE_COUNT
};

struct task {
    pid_t pid, tid;
    int fds[TASK_FILE_COUNT];
};

struct task_status {
    char name[16];
    char state; /* its letter in ps(1) */
    pid_t parent, group, session;
    uint32_t thread_count;
    uint32_t processor; /* that it last ran on */
    uint64_t memory_size;
    uint64_t faults;
    uint64_t children_time;   /* the CPU time of those that its process has waited for */
    uint64_t children_faults; /* rises with each of those */
    uint64_t program; /* changes with each exec; 0 in the middle of one, and once it exits */
};

/* The times are exact only while the thread is off the processor and not waiting for one. */
struct task_schedule {
    uint64_t run_time, wait_time;
    uint64_t runs; /* how often it has been given a processor */
};

/* Where a blocked thread is. */
struct task_call {
    struct system_call call; /* its number is -1 if it is in none */
    uint64_t sp, pc;
};

enum task_whereabouts {
    TASK_GONE,
    TASK_RUNNABLE,
    TASK_BLOCKED,
};

void task_init(struct task *task, pid_t pid, pid_t tid);
void task_clear(struct task *task);

/* False once it has ended, though `status` is still set while it is a zombie. */
bool task_read_status(struct task *task, struct task_status *status);
/* Also false if the kernel keeps no such account. */
bool task_read_schedule(struct task *task, struct task_schedule *schedule);
/* Sets `call` if it is blocked. One that we may not look at counts as gone. */
enum task_whereabouts task_locate(struct task *task, struct task_call *call);
