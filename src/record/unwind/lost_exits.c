#include "record/unwind/lost_exits.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"
#include "base/containers/each.h"

/* Lost samples mean a full ring. But a ring can also fill with other records alone. */
#define INTERVAL_AFTER_LOSS (100 * MILLISECOND)
#define INTERVAL (5 * SECOND)
/* A record may be dated a little after the batch that it arrives in. */
#define MARGIN (50 * MILLISECOND)

struct task_id {
    pid_t pid, tid;
};

static bool is_gone(struct task_id task)
{
    return tgkill(task.pid, task.tid, 0) < 0 && errno == ESRCH;
}

static void note_thread(G_GNUC_UNUSED void *key, void *value, void *gone)
{
    const struct tracked_thread *thread = value;
    struct task_id task = {thread->process->runtime->target.pid, thread->tid};
    if (is_gone(task))
        g_array_append_val(gone, task);
}

/* A process that we first heard of after its end has no threads. */
static void note_process(void *pid, void *value, void *gone)
{
    struct task_id task = {GPOINTER_TO_INT(pid), GPOINTER_TO_INT(pid)};
    if (((const struct tracked_process *)value)->thread_count == 0 && is_gone(task))
        g_array_append_val(gone, task);
}

void lost_exits_check(struct lost_exits *exits, struct process_table *table,
                      const struct batch *batch)
{
    /* Until the batches have passed the search, what it missed may still have samples to come. */
    if (exits->gone && batch->time > exits->searched + MARGIN) {
        FOR_EACH_IN (exits->gone, struct task_id, task)
            if (is_gone(*task))
                process_table_end_thread(table, task->pid, task->tid);
        lost_exits_clear(exits);
    }
    uint64_t interval = batch->totals.lost > exits->lost_then ? INTERVAL_AFTER_LOSS : INTERVAL;
    if (exits->gone || batch->time < exits->searched + interval)
        return;
    exits->gone = g_array_new(false, false, sizeof(struct task_id));
    g_hash_table_foreach(table->threads, note_thread, exits->gone);
    g_hash_table_foreach(table->processes, note_process, exits->gone);
    exits->searched = clock_now();
    exits->lost_then = batch->totals.lost;
}

void lost_exits_clear(struct lost_exits *exits)
{
    g_clear_pointer(&exits->gone, g_array_unref);
}
