/* Which lock each thread of a snapshot waits for, who holds it, and the deadlocks among those. */
#pragma once

#include "inspect/snapshot.h"

void lock_owners_add(struct snapshot *snapshot, struct runtime_process *process);
