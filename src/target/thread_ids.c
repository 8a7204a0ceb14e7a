#include "target/thread_ids.h"

#include <errno.h>
#include <signal.h>

#include "base/containers/each.h"

void thread_ids_clear(struct thread_ids *ids)
{
    g_clear_pointer(&ids->ours, g_hash_table_unref);
}

static bool is_thread_of(const struct target *process, pid_t tid)
{
    return tid > 0 && (tgkill(process->pid, tid, 0) == 0 || errno == EPERM);
}

static pid_t look_up(const struct thread_ids *ids, pid_t own_id)
{
    return ids->ours ? GPOINTER_TO_INT(g_hash_table_lookup(ids->ours, GINT_TO_POINTER(own_id))) : 0;
}

pid_t thread_ids_find(struct thread_ids *ids, const struct target *process, pid_t own_id)
{
    bool has_our_ids = process->own_pid == process->pid;
    pid_t tid = has_our_ids ? own_id : look_up(ids, own_id);
    if (is_thread_of(process, tid))
        return tid;
    if (has_our_ids || own_id <= 0)
        return 0;
    thread_ids_clear(ids);
    ids->ours = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) tids = target_threads(process->pid);
    FOR_EACH_IN (tids, pid_t, each) {
        struct target thread = {.pid = *each};
        target_refresh(&thread);
        g_hash_table_insert(ids->ours, GINT_TO_POINTER(thread.own_pid), GINT_TO_POINTER(*each));
    }
    return look_up(ids, own_id);
}
