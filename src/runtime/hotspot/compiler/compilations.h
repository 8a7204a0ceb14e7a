/* Follows each compiled method, sampled or not: when it is made, invalidated and freed, and why. */
#pragma once

#include "runtime/hotspot/code/code_cache.h"

struct hotspot_compilations *hotspot_compilations_create(const struct hotspot_vm *vm,
                                                         struct hotspot_code_cache *cache,
                                                         struct runtime_process *process);
void hotspot_compilations_poll(struct hotspot_compilations *compilations);

/* Marks what is left to mark, and frees it. */
void hotspot_compilations_finish(struct hotspot_compilations *compilations);
