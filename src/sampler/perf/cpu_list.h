/* Sets of CPUs, as ascending arrays of int. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* From text like "0-7,16". */
GArray *cpu_list_parse(const char *text);

/*
 * Those that are online. Under lxcfs that file lies, so those that we or `pids`, which may be NULL,
 * may use are added.
 */
GArray *cpu_list_online(const GArray *pids);
