/* The names of Java threads, of which the kernel has 15 bytes, and for the main thread none. */
#pragma once

#include "runtime/hotspot/vm/objects.h"

/* The addresses of the JavaThreads, the newest last. NULL if there are none. */
GBytes *hotspot_threads_list(const struct hotspot_vm *vm);

/* What a JavaThread calls itself. */
pid_t hotspot_thread_id(const struct hotspot_vm *vm, uint64_t thread);

struct hotspot_threads *hotspot_threads_create(const struct hotspot_objects *objects);
void hotspot_threads_destroy(struct hotspot_threads *threads);

/* NULL if it is no Java thread. */
char *hotspot_threads_name(struct hotspot_threads *threads, pid_t tid);

/* The address of the reference to its java.lang.Thread, or 0. */
uint64_t hotspot_threads_root(struct hotspot_threads *threads, pid_t tid);
