/*
 * The threads and processes that have been born on this machine since we last asked. The kernel
 * hands out ids in order, so this costs one read when there are none, however many exist.
 */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

struct newcomer {
    pid_t tid, pid, parent_pid;
    uint64_t time;  /* it was born after this */
    pid_t first_id; /* that was handed out after that time */
};

struct newcomers *newcomers_create(void);
void newcomers_destroy(struct newcomers *newcomers);

/* An array of struct newcomer, oldest first. Those that have already gone are left out. */
GArray *newcomers_take(struct newcomers *newcomers);
