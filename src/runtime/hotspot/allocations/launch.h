/* Tells from a command whether it may start a JVM whose allocations can be sampled. */
#pragma once

#include "runtime/runtime.h"

/* As will_sample_allocations() in struct runtime_adapter. */
bool hotspot_will_sample_allocations(const struct runtime_launch *launch, GError **error);
