/* What samples the allocations and locks of one process. */
#pragma once

#include "record/unwind/allocations.h"

/* All zeros is a new one. */
struct process_streams {
    struct allocations allocations;
    struct lock_watcher *watcher; /* NULL until that has a reader for it */
    bool has_own_locks;           /* the reader is its runtime's */
};

/* Its pthread mutexes are watched until its runtime has a reader for its own locks. */
void process_streams_watch_locks(struct process_streams *streams, struct runtime_process *process,
                                 struct lock_watcher *watcher);

/* Before the process is destroyed. */
void process_streams_clear(struct process_streams *streams, struct runtime_process *process);
