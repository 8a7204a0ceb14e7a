/* On a hybrid processor each kind of core has a PMU of its own, with its own events. */
#pragma once

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>

/* For each CPU the type of its PMU, as an array of uint32_t. It is empty if there is one kind. */
GArray *core_kinds_read(const char *devices_folder);

#define CORE_KINDS_FOLDER "/sys/bus/event_source/devices"

/* Aims a generic event at the CPU's own PMU. False if the event belongs to another kind of core. */
bool core_kinds_adapt(const GArray *kinds, int cpu, struct perf_event_attr *attribute);
