/* HotSpot's sampler of allocations; see runtime/allocations.h. */
#pragma once

#include "runtime/hotspot/vm/vm.h"
#include "runtime/runtime.h"

struct allocation_sampler *hotspot_allocations_create(const struct hotspot_vm *vm, GError **error);
/* With `runs_on`, it undoes our writes. */
void hotspot_allocations_destroy(struct allocation_sampler *sampler, bool runs_on);
