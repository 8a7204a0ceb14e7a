/*
 * Tells us when a process executes an address, without stopping or changing it: a hardware
 * breakpoint that is a perf event. It sends no signal, and goes away with us however we end.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Covers the threads that exist and those that they start. NULL if the machine has no breakpoint or
 * locked memory to spare, or the threads are too many.
 */
struct gdb_jit_breakpoint *gdb_jit_breakpoint_create(pid_t pid, uint64_t address);
void gdb_jit_breakpoint_destroy(struct gdb_jit_breakpoint *breakpoint);

/* Appends a struct pollfd for each descriptor that a hit makes readable. */
void gdb_jit_breakpoint_list_fds(const struct gdb_jit_breakpoint *breakpoint, GArray *fds);

/* Adds the times of new hits to an ascending array of uint64_t. False if some did not fit. */
bool gdb_jit_breakpoint_drain(struct gdb_jit_breakpoint *breakpoint, GArray *times);

void gdb_jit_breakpoint_switch(struct gdb_jit_breakpoint *breakpoint, bool is_on);
