/* In a pid namespace, threads know each other by other ids than we do. */
#pragma once

#include "target/target.h"

/* All zeros is a new one. */
struct thread_ids {
    GHashTable *ours; /* by theirs */
};

void thread_ids_clear(struct thread_ids *ids);

/* Our id for the thread that calls itself `own_id`, or 0 if the process has none such. */
pid_t thread_ids_find(struct thread_ids *ids, const struct target *process, pid_t own_id);
