/*
 * HotSpot does not log what it frees, but it counts the sweeps and collections that do. Which of
 * those counts a VM has depends on its version, its flags, and whether its library has symbols.
 */
#pragma once

#include "runtime/hotspot/vm/vm.h"

/* Each starts at 0 with the VM, and rises before the memory that it speaks of is used again. */
struct hotspot_counts {
    uint64_t sweeps;      /* passes that free code: the sweeper's, or from JDK 20 the collector's */
    uint64_t safe_sweeps; /* code that runs now stays until `sweeps` exceeds this */
    uint64_t unloadings, redefinitions;
    uint64_t major_collections; /* after which the old methods of redefined classes are freed */
    uint64_t collections;       /* the VM's own count; 0 if its collector keeps none */
};

struct hotspot_counters *hotspot_counters_create(const struct hotspot_vm *vm);
void hotspot_counters_destroy(struct hotspot_counters *counters);

/* Brings the counts up to date. If the VM has ended, they are its last, and this returns false. */
bool hotspot_counters_read(struct hotspot_counters *counters, struct hotspot_counts *counts);
