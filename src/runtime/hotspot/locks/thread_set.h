/* What locks need of every Java thread, read in a few system calls. */
#pragma once

#include "runtime/hotspot/vm/objects.h"

struct java_thread {
    uint64_t address;
    uint64_t object;     /* its java.lang.Thread */
    uint64_t monitor;    /* that it is entering, or 0 */
    uint64_t blocker;    /* the object that it is parked on, or 0 */
    uint64_t sp, pc, fp; /* of its last Java frame; `sp` is 0 while it runs Java code */
    uint64_t stack_base, stack_size;
    uint64_t owner_id; /* that a monitor names it by, since JDK 24 */
    bool is_blocked;
};

/* Fills an array of struct java_thread. `blocker_offset` is that of Thread.parkBlocker. */
void java_threads_read(const struct hotspot_objects *objects, uint32_t blocker_offset,
                       GArray *threads);

/* Whether it is still in the same wait. */
bool java_thread_has_stayed(const struct hotspot_vm *vm, const struct java_thread *thread);

/* These give NULL if no thread holds the lock. */
const struct java_thread *java_threads_monitor_holder(const struct hotspot_objects *objects,
                                                      const GArray *threads, uint64_t monitor);
/* For a lock that names its holder's java.lang.Thread, which may be a virtual one. */
const struct java_thread *java_threads_find_object(const struct hotspot_objects *objects,
                                                   const GArray *threads, uint64_t object);

uint64_t java_monitor_object(const struct hotspot_objects *objects, uint64_t monitor);
