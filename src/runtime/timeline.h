/*
 * Applies a process's loads and unloads to its address space in the order of their times, however
 * they arrive. It implements runtime_publish() and runtime_retire().
 */
#pragma once

#include "runtime/runtime.h"

struct timeline *timeline_create(void);
void timeline_destroy(struct timeline *timeline);

/* Applies the changes up to `process->time`. */
void timeline_advance(struct runtime_process *process);

/* False while we attach to a process, when no sample has been taken yet. */
bool timeline_has_advanced(const struct runtime_process *process);

/* Producers stamp a load after its code may first run. This places such code ahead of its time. */
bool timeline_look_ahead(struct runtime_process *process, uint64_t address);

/* Remembers that a sample met unknown code, so that code published there later is known as late. */
void timeline_note_unknown(struct runtime_process *process, uint64_t address);
