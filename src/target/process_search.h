/* Finds processes in /proc. We ourselves, and those that we may not read, are never among them. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/*
 * Those whose program has that name; or if there are none, the runtimes that were given it as their
 * class, archive or script. An array of pid_t.
 */
GArray *process_search_by_name(const char *name);

/* The children of some processes, and theirs, without those processes themselves. */
GArray *process_search_descendants(const GArray *pids);
