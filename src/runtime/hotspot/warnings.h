/* Why Java frames lack names, and what the user can do about it. */
#pragma once

#include "runtime/hotspot/frames/walk.h"

/* `lacking` is what hotspot_layout_init() returned. */
void hotspot_warn_of_layout(struct runtime_host *host, const struct hotspot_vm *vm,
                            const char *lacking);

/* Says nothing if they are few. */
void hotspot_warn_of_late_reading(struct runtime_host *host, const struct hotspot_walker *walker);
