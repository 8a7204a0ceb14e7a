/* The functions of one process that have probes, or are to get them. */
#pragma once

#include "patch/count/results.h"
#include "runtime/host.h"

struct counted_process *counted_process_create(struct runtime_process *process,
                                               struct count_results *results);
/* Adds what was counted to the results. Probes that are still in place stay there. */
void counted_process_destroy(struct counted_process *counted);

/* These take effect at the next update. `is_late`: it may have run already. */
void counted_process_add(struct counted_process *counted, struct code *code, bool is_late);
void counted_process_retire(struct counted_process *counted, const struct code *code);
void counted_process_retire_all(struct counted_process *counted);

/* Stops the process if there is anything to do. Returns whether some of that is left for later. */
bool counted_process_update(struct counted_process *counted);
