/*
 * Counts a thread's writes to a number, without stopping or changing it: a hardware watchpoint that
 * is a perf event. The count can still be read when the thread has gone.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* For four aligned bytes. A descriptor, or -1 if the machine has none to spare. */
int watchpoint_open(pid_t tid, uint64_t address);

/* -1 on failure. */
int64_t watchpoint_count(int fd);
