/*
 * The events that the kernel names for an ARM processor, such as inst_retired. Their numbers are
 * the same on every model, so these serve for those that are newer than libpfm4.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Adds those that the array, of strings from g_malloc, lacks. */
void kernel_events_list(GPtrArray *names);

/* Gives the raw event's number. The name may be in either case. */
bool kernel_events_find(const char *name, uint64_t *number);
