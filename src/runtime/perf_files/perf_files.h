/*
 * What other adapters may ask of the one that reads jitdumps and perf maps. Adapters are called in
 * the order of their names, so it may not know the process yet in an earlier one's mapped() and
 * fork(), and no longer in a later one's finish(). Asking from poll() is always safe.
 */
#pragma once

#include "runtime/perf_files/dialect.h"
#include "runtime/runtime.h"

/* Whether the mapping is the one by which a producer shows its jitdump to profilers. */
bool perf_files_is_dump(const struct map_entry *entry);

/* Whether the process has been seen to write a dump or a map. */
bool perf_files_are_written(const struct runtime_process *process);

/* The map is there because we asked for it: remove it in the end, if it is in this dialect. */
void perf_files_claim_map(struct runtime_process *process, const struct dialect *dialect);

/* The caller knows the code better than a map can, so let the map only fill the gaps. */
void perf_files_demote_map(struct runtime_process *process);
