/* The copy of a live function that has the probes in it, as a record to put in its process. */
#pragma once

#include "patch/count/probe_plan.h"
#include "runtime/edits/edit_record.h"

struct probed_copy {
    struct edit_record *record;
    GHashTable *nodes; /* for each address where a thread may stand, its node in the plan's flow */
};

/* It is laid out for free addresses near the function. */
bool probed_copy_init(struct probed_copy *copy, const struct probe_plan *plan,
                      struct counter_place counters, const struct code *code,
                      const struct target *target, GError **error);
void probed_copy_clear(struct probed_copy *copy);
