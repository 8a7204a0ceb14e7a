/*
 * The threads and processes that have been born on this machine since we last asked. The kernel
 * hands out ids in order, so this costs one read when there are none, however many exist.
 */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

struct new_task {
    pid_t tid, pid, parent_pid;
    uint64_t time;  /* it was born after this */
    pid_t first_id; /* that was handed out after that time */
};

struct new_tasks *new_tasks_create(void);
void new_tasks_destroy(struct new_tasks *new_tasks);

/* An array of struct new_task, oldest first. Those that have already gone are left out. */
GArray *new_tasks_take(struct new_tasks *new_tasks);
