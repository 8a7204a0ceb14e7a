#include "record/unwind/process_table.h"

struct sink_thread tracked_thread_describe(const struct tracked_thread *thread)
{
    return (struct sink_thread){thread->process->runtime->target.pid, thread->tid,
                                thread->name.text, thread->process->name ?: "",
                                thread->name.serial};
}

static void forget_stacks(struct tracked_thread *thread)
{
    deep_stack_clear(&thread->deep, thread->tid);
    g_clear_pointer(&thread->running.frames, g_array_unref);
    g_clear_pointer(&thread->blocked.frames, g_array_unref);
}

static void free_thread(void *pointer)
{
    struct tracked_thread *thread = pointer;
    SINKS_CALL(thread->process->sinks, forget, thread->process->runtime->target.pid, thread->tid);
    thread->process->thread_count--;
    forget_stacks(thread);
    thread_name_clear(&thread->name);
    g_free(thread);
}

void process_table_init(struct process_table *table, struct runtime_host *host,
                        const struct sink *sinks)
{
    *table =
        (struct process_table){host, sinks, g_hash_table_new(NULL, NULL),
                               .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread)};
}

static struct tracked_process *find_process(const struct process_table *table, pid_t pid)
{
    return g_hash_table_lookup(table->processes, GINT_TO_POINTER(pid));
}

struct tracked_thread *process_table_find_thread(const struct process_table *table, pid_t tid)
{
    return g_hash_table_lookup(table->threads, GINT_TO_POINTER(tid));
}

static gboolean belongs_to(G_GNUC_UNUSED void *tid, void *thread, void *process)
{
    return ((struct tracked_thread *)thread)->process == process;
}

static void end_process(struct process_table *table, struct tracked_process *process,
                        enum runtime_end end)
{
    if (process->thread_count > 0)
        g_hash_table_foreach_remove(table->threads, belongs_to, process);
    g_hash_table_remove(table->processes, GINT_TO_POINTER(process->runtime->target.pid));
    SINKS_CALL(table->sinks, forget, process->runtime->target.pid, 0);
    process_streams_clear(&process->streams, process->runtime);
    runtime_process_destroy(process->runtime, end);
    g_free(process->name);
    g_free(process);
}

void process_table_clear(struct process_table *table)
{
    if (!table->host)
        return;
    g_hash_table_remove_all(table->threads);
    g_autoptr(GList) processes = g_hash_table_get_values(table->processes);
    for (GList *link = processes; link; link = link->next)
        end_process(table, link->data, RUNTIME_LEFT);
    g_hash_table_unref(table->processes);
    g_hash_table_unref(table->threads);
    *table = (struct process_table){.ended_processes = table->ended_processes};
}

static struct tracked_process *add_process(struct process_table *table,
                                           struct runtime_process *runtime)
{
    /* If the pid is still taken, we missed the exit of the process that had it. */
    struct tracked_process *process = find_process(table, runtime->target.pid);
    if (process)
        end_process(table, process, RUNTIME_EXECUTED);
    process = g_new(struct tracked_process, 1);
    *process = (struct tracked_process){runtime, .sinks = table->sinks};
    g_hash_table_insert(table->processes, GINT_TO_POINTER(runtime->target.pid), process);
    return process;
}

static void name_process(struct tracked_process *process, const char *text)
{
    g_free(process->name);
    process->name = g_strdup(text);
}

/* Without a name, it gets the one that it has now. `birth` is 0 unless the name is inherited. */
static struct tracked_thread *add_thread(struct process_table *table,
                                         struct tracked_process *process, pid_t tid,
                                         const char *name, uint64_t birth)
{
    struct tracked_thread *thread = g_new(struct tracked_thread, 1);
    *thread = (struct tracked_thread){.process = process, .tid = tid};
    g_autofree char *now = name ? NULL : target_thread_name(process->runtime->target.pid, tid);
    thread_name_init(&thread->name, name ?: now, birth);
    process->thread_count++;
    g_hash_table_insert(table->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

void process_table_expect(struct process_table *table, const struct target *target)
{
    struct runtime_process *runtime =
        runtime_process_create(table->host, target, target->start_time);
    add_thread(table, add_process(table, runtime), target->pid, "", 0);
}

void process_table_adopt(struct process_table *table, const struct target *target)
{
    struct tracked_process *process =
        add_process(table, runtime_process_attach(table->host, target));
    g_autofree char *name = target_program_name(target->pid);
    name_process(process, name);
    g_autoptr(GArray) tids = target_threads(target->pid);
    for (size_t i = 0; i < tids->len; i++)
        add_thread(table, process, g_array_index(tids, pid_t, i), NULL, 0);
}

/* The report of a process's birth may have been lost. */
static struct tracked_process *process_for(struct process_table *table, pid_t pid)
{
    if (!find_process(table, pid)) {
        struct target target;
        target_find(&target, pid, NULL);
        target.pid = pid;
        process_table_adopt(table, &target);
    }
    return find_process(table, pid);
}

static void poll_once(G_GNUC_UNUSED void *pid, void *value, G_GNUC_UNUSED void *context)
{
    struct tracked_process *process = value;
    if (!process->is_polled)
        runtime_process_poll(process->runtime);
    process->is_polled = true;
}

void process_table_poll(struct process_table *table)
{
    g_hash_table_foreach(table->processes, poll_once, NULL);
}

static void bring_to(struct tracked_process *process, uint64_t time)
{
    poll_once(NULL, process, NULL);
    runtime_process_advance(process->runtime, time);
}

static struct tracked_thread *thread_for(struct process_table *table, const struct event *event)
{
    struct tracked_thread *thread = process_table_find_thread(table, event->tid);
    if (thread && thread->process->runtime->target.pid == event->pid)
        return thread;
    return add_thread(table, process_for(table, event->pid), event->tid, NULL, 0);
}

struct tracked_thread *process_table_thread_at(struct process_table *table,
                                               const struct event *event)
{
    struct tracked_thread *thread = thread_for(table, event);
    bring_to(thread->process, event->time);
    return thread;
}

static void follow_fork(struct process_table *table, const struct event *event)
{
    struct tracked_process *process = process_for(table, event->parent.pid);
    const struct tracked_thread *parent = process_table_find_thread(table, event->parent.tid);
    g_autofree char *name = g_strdup(parent ? parent->name.system_text : NULL);
    if (event->pid != event->parent.pid) {
        bring_to(process, event->time);
        char *inherited = g_strdup(process->name);
        process =
            add_process(table, runtime_process_fork(process->runtime, event->pid, event->time));
        process->name = inherited;
        process->has_inherited_name = true;
    }
    add_thread(table, process, event->tid, name, name ? event->time : 0);
}

static gboolean is_sibling(void *tid, void *thread, void *context)
{
    const struct tracked_thread *survivor = context;
    return thread != survivor && belongs_to(tid, thread, survivor->process);
}

static void follow_exec(struct process_table *table, const struct event *event, const char *name)
{
    struct tracked_thread *thread = thread_for(table, event);
    struct tracked_process *process = thread->process;
    if (process->thread_count > 1)
        g_hash_table_foreach_remove(table->threads, is_sibling, thread);
    forget_stacks(thread);
    thread_name_set(&thread->name, name, event->time);

    struct target target = process->runtime->target;
    process_streams_clear(&process->streams, process->runtime);
    runtime_process_destroy(process->runtime, RUNTIME_EXECUTED);
    target_refresh(&target);
    process->runtime = runtime_process_create(table->host, &target, event->time);
    process->has_inherited_name = process->is_polled = false;
    name_process(process, name);
}

static void follow_map(struct process_table *table, const struct event *event, const char *path)
{
    struct tracked_process *process = process_for(table, event->pid);
    struct map_entry entry = event->map;
    entry.path = path;
    runtime_process_advance(process->runtime, event->time);
    runtime_process_map(process->runtime, &entry);
    process->is_polled = false;
}

static void follow_rename(struct process_table *table, const struct event *event, const char *name)
{
    struct tracked_thread *thread = event->type == EVENT_RENAME
                                        ? thread_for(table, event)
                                        : process_table_find_thread(table, event->tid);
    if (!thread || (event->type == EVENT_NAME && g_str_equal(name, thread->name.system_text)))
        return;
    thread_name_set(&thread->name, name, event->time);
    if (event->type == EVENT_RENAME && event->tid == event->pid &&
        thread->process->has_inherited_name) {
        name_process(thread->process, name);
        thread->process->has_inherited_name = false;
    }
}

void process_table_end_thread(struct process_table *table, pid_t pid, pid_t tid)
{
    g_hash_table_remove(table->threads, GINT_TO_POINTER(tid));
    struct tracked_process *process = find_process(table, pid);
    if (process && process->thread_count == 0) {
        end_process(table, process, RUNTIME_EXITED);
        table->ended_processes++;
    }
}

void process_table_apply(struct process_table *table, const struct batch *batch,
                         const struct event *event)
{
    const char *text = batch_bytes(batch, event->text);
    if (event->type == EVENT_FORK)
        follow_fork(table, event);
    else if (event->type == EVENT_EXEC)
        follow_exec(table, event, text);
    else if (event->type == EVENT_MAP)
        follow_map(table, event, text);
    else if (event->type == EVENT_RENAME || event->type == EVENT_NAME)
        follow_rename(table, event, text);
    else if (event->type == EVENT_EXIT)
        process_table_end_thread(table, event->pid, event->tid);
    else if (event->type == EVENT_WARNING)
        runtime_warn(table->host, "%s", text);
}

void process_table_catch_up(struct process_table *table, uint64_t time)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table->processes);
    for (struct tracked_process *process;
         g_hash_table_iter_next(&iterator, NULL, (void **)&process);) {
        bring_to(process, time);
        runtime_process_sweep(process->runtime);
        process->is_polled = false;
    }
}

void process_table_visit(const struct process_table *table,
                         void (*visit)(void *context, struct runtime_process *process),
                         void *context)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, table->processes);
    for (struct tracked_process *process;
         g_hash_table_iter_next(&iterator, NULL, (void **)&process);)
        visit(context, process->runtime);
}
