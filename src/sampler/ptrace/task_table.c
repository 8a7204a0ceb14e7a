#include "sampler/ptrace/task_table.h"

#include "base/clock.h"
#include "target/target.h"

static void free_process(void *pointer)
{
    struct polled_process *process = pointer;
    task_clear(&process->leader);
    map_watch_clear(&process->maps);
    g_free(process);
}

struct task_table task_table_make(struct proc_scanner_listener listener)
{
    return (struct task_table){listener, g_hash_table_new_full(NULL, NULL, NULL, free_process),
                               g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void task_table_clear(struct task_table *table)
{
    task_table_end_threads(table, NULL, NULL);
    g_hash_table_unref(table->threads);
    g_hash_table_unref(table->processes);
}

struct polled_process *task_table_add_process(struct task_table *table, pid_t pid, uint64_t time)
{
    struct polled_process *process = g_new0(struct polled_process, 1);
    if (!process_clock_init(&process->clock, pid)) {
        g_free(process);
        return NULL;
    }
    task_init(&process->leader, pid, pid);
    process->seen = time;
    g_hash_table_insert(table->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static void add_thread(struct task_table *table, struct polled_process *process, pid_t tid,
                       bool is_new)
{
    struct polled_thread *thread = g_new(struct polled_thread, 1);
    *thread = (struct polled_thread){.process = process, .tid = tid};
    thread->state = table->listener.born(table->listener.context, process->leader.pid, tid, is_new);
    process->thread_count++;
    g_hash_table_insert(table->threads, GINT_TO_POINTER(tid), thread);
}

void task_table_add_thread(struct task_table *table, struct polled_process *process, pid_t tid)
{
    add_thread(table, process, tid, false);
}

void task_table_add_newborn(struct task_table *table, struct polled_process *process, pid_t tid,
                            pid_t parent, struct batch *batch)
{
    add_thread(table, process, tid, true);
    struct event birth = {EVENT_FORK, process->leader.pid, tid, process->seen,
                          .parent = {parent, parent}};
    batch_put(batch, birth, NULL);
}

void task_table_end_thread(struct task_table *table, struct polled_thread *thread,
                           struct batch *batch)
{
    struct event exit = {EVENT_EXIT, thread->process->leader.pid, thread->tid, .time = clock_now()};
    if (batch)
        batch_put(batch, exit, NULL);
    table->listener.gone(table->listener.context, thread->state);
    thread->process->thread_count--;
    g_hash_table_remove(table->threads, GINT_TO_POINTER(thread->tid));
}

void task_table_end_threads(struct task_table *table, const struct polled_process *process,
                            struct batch *batch)
{
    g_autoptr(GList) threads = g_hash_table_get_values(table->threads);
    for (GList *link = threads; link; link = link->next)
        if (!process || ((struct polled_thread *)link->data)->process == process)
            task_table_end_thread(table, link->data, batch);
}

void task_table_list_threads(struct task_table *table, struct polled_process *process,
                             struct batch *batch)
{
    pid_t pid = process->leader.pid;
    g_autoptr(GArray) tids = target_threads(pid);
    for (size_t i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (task_table_thread(table, tid) || (batch && tid == pid))
            continue;
        if (batch)
            task_table_add_newborn(table, process, tid, pid, batch);
        else
            task_table_add_thread(table, process, tid);
    }
}
