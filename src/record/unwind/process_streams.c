#include "record/unwind/process_streams.h"

#include "sampler/locks/mutex_reader.h"

void process_streams_watch_locks(struct process_streams *streams, struct runtime_process *process,
                                 struct lock_watcher *watcher)
{
    struct lock_reader *own = streams->has_own_locks ? NULL : runtime_process_lock_reader(process);
    if (own || !streams->watcher)
        lock_watcher_set_reader(watcher, process->target.pid,
                                own ?: mutex_reader_create(&process->target));
    streams->watcher = watcher;
    streams->has_own_locks |= own != NULL;
}

void process_streams_clear(struct process_streams *streams, struct runtime_process *process)
{
    allocations_clear(&streams->allocations, process->host);
    if (streams->watcher)
        lock_watcher_set_reader(streams->watcher, process->target.pid, NULL);
    *streams = (struct process_streams){0};
}
