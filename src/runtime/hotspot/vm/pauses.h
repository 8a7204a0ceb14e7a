/* Marks the pauses for garbage collection and all safepoints, from the counters that the VM keeps
 * for jstat. */
#pragma once

#include "runtime/hotspot/vm/vm.h"
#include "runtime/runtime.h"

enum {
    HOTSPOT_COLLECTORS = 3
};

struct hotspot_collector {
    uint64_t invocations, time, last_entry, last_exit; /* times count from the VM's start */
};

/* All zeros is a new one. */
struct hotspot_pauses {
    size_t count;                              /* of the collectors that were found */
    uint64_t addresses[HOTSPOT_COLLECTORS][4]; /* of each number of a struct hotspot_collector */
    const char *names[HOTSPOT_COLLECTORS];
    struct hotspot_collector marked[HOTSPOT_COLLECTORS];
    uint64_t safepoint_addresses[2], safepoints[2]; /* their number and their time */
    uint64_t vm_start; /* on our clock: the least that fits when we saw each pause end */
    uint64_t next_search, search_interval;
};

void hotspot_pauses_poll(struct hotspot_pauses *pauses, const struct hotspot_vm *vm,
                         struct runtime_process *process);
