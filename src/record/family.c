#include "record/family.h"

#include "unwind/join.h"

static void free_thread(void *pointer)
{
    struct family_thread *thread = pointer;
    thread->process->thread_count--;
    stack_trail_clear(&thread->trail);
    join_destroy(thread->join);
    thread_name_clear(&thread->name);
    g_free(thread);
}

void family_init(struct family *family, struct runtime_host *host)
{
    *family = (struct family){host, g_hash_table_new(NULL, NULL),
                              .threads = g_hash_table_new_full(NULL, NULL, NULL, free_thread)};
}

static struct family_process *find_process(const struct family *family, pid_t pid)
{
    return g_hash_table_lookup(family->processes, GINT_TO_POINTER(pid));
}

struct family_thread *family_find_thread(const struct family *family, pid_t tid)
{
    return g_hash_table_lookup(family->threads, GINT_TO_POINTER(tid));
}

static gboolean belongs_to(G_GNUC_UNUSED void *tid, void *thread, void *process)
{
    return ((struct family_thread *)thread)->process == process;
}

static void end_process(struct family *family, struct family_process *process, enum runtime_end end)
{
    if (process->thread_count > 0)
        g_hash_table_foreach_remove(family->threads, belongs_to, process);
    g_hash_table_remove(family->processes, GINT_TO_POINTER(process->runtime->target.pid));
    runtime_process_destroy(process->runtime, end);
    g_free(process->name.text);
    g_free(process);
}

void family_clear(struct family *family)
{
    if (!family->host)
        return;
    g_hash_table_remove_all(family->threads);
    g_autoptr(GList) processes = g_hash_table_get_values(family->processes);
    for (GList *link = processes; link; link = link->next)
        end_process(family, link->data, RUNTIME_LEFT);
    g_hash_table_unref(family->processes);
    g_hash_table_unref(family->threads);
    *family = (struct family){.ended_processes = family->ended_processes};
}

static struct family_process *add_process(struct family *family, struct runtime_process *runtime)
{
    /* If the pid is still taken, we missed the exit of the process that had it. */
    struct family_process *process = find_process(family, runtime->target.pid);
    if (process)
        end_process(family, process, RUNTIME_EXECUTED);
    process = g_new(struct family_process, 1);
    *process = (struct family_process){.runtime = runtime};
    g_hash_table_insert(family->processes, GINT_TO_POINTER(runtime->target.pid), process);
    return process;
}

static void name_process(struct family_process *process, const char *text)
{
    g_free(process->name.text);
    process->name.text = g_strdup(text ?: "");
    process->name.row_is_sent = false;
}

/* Without a name, it gets the one that it has now. `birth` is 0 unless the name is inherited. */
static struct family_thread *add_thread(struct family *family, struct family_process *process,
                                        pid_t tid, const char *name, uint64_t birth)
{
    struct family_thread *thread = g_new(struct family_thread, 1);
    *thread = (struct family_thread){.process = process, .tid = tid};
    g_autofree char *now = name ? NULL : target_thread_name(process->runtime->target.pid, tid);
    thread_name_init(&thread->name, name ?: now, birth);
    process->thread_count++;
    g_hash_table_insert(family->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

void family_expect(struct family *family, const struct target *target)
{
    struct runtime_process *runtime =
        runtime_process_create(family->host, target, target->start_time);
    add_thread(family, add_process(family, runtime), target->pid, "", 0);
}

void family_adopt(struct family *family, const struct target *target)
{
    struct family_process *process =
        add_process(family, runtime_process_attach(family->host, target));
    g_autofree char *name = target_program_name(target->pid);
    name_process(process, name);
    g_autoptr(GArray) tids = target_threads(target->pid);
    for (size_t i = 0; i < tids->len; i++)
        add_thread(family, process, g_array_index(tids, pid_t, i), NULL, 0);
}

/* The report of a process's birth may have been lost. */
static struct family_process *process_for(struct family *family, pid_t pid)
{
    if (!find_process(family, pid)) {
        struct target target;
        target_find(&target, pid, NULL);
        target.pid = pid;
        family_adopt(family, &target);
    }
    return find_process(family, pid);
}

static void poll_once(G_GNUC_UNUSED void *pid, void *value, G_GNUC_UNUSED void *context)
{
    struct family_process *process = value;
    if (!process->is_polled)
        runtime_process_poll(process->runtime);
    process->is_polled = true;
}

void family_poll(struct family *family)
{
    g_hash_table_foreach(family->processes, poll_once, NULL);
}

static void bring_to(struct family_process *process, uint64_t time)
{
    poll_once(NULL, process, NULL);
    runtime_process_advance(process->runtime, time);
}

static struct family_thread *thread_for(struct family *family, const struct event *event)
{
    struct family_thread *thread = family_find_thread(family, event->tid);
    if (thread && thread->process->runtime->target.pid == event->pid)
        return thread;
    return add_thread(family, process_for(family, event->pid), event->tid, NULL, 0);
}

struct family_thread *family_thread_at(struct family *family, const struct event *event)
{
    struct family_thread *thread = thread_for(family, event);
    bring_to(thread->process, event->time);
    return thread;
}

static void follow_fork(struct family *family, const struct event *event)
{
    struct family_process *process = process_for(family, event->parent.pid);
    const struct family_thread *parent = family_find_thread(family, event->parent.tid);
    g_autofree char *name = g_strdup(parent ? parent->name.system_text : NULL);
    if (event->pid != event->parent.pid) {
        bring_to(process, event->time);
        struct process_name inherited = {g_strdup(process->name.text), .is_inherited = true};
        process =
            add_process(family, runtime_process_fork(process->runtime, event->pid, event->time));
        process->name = inherited;
    }
    add_thread(family, process, event->tid, name, name ? event->time : 0);
}

static void follow_exec(struct family *family, const struct event *event, const char *name)
{
    struct family_process *old = process_for(family, event->pid);
    struct target target = old->runtime->target;
    uint32_t process_row = old->name.row;
    /* To the thread, it is one more new name. */
    struct family_thread *thread = thread_for(family, event);
    struct thread_name thread_name = thread->name;
    bool has_run = thread->has_run;
    thread->name = (struct thread_name){0};
    thread_name_set(&thread_name, name, event->time);
    end_process(family, old, RUNTIME_EXECUTED);

    target_refresh(&target);
    struct runtime_process *runtime = runtime_process_create(family->host, &target, event->time);
    struct family_process *process = add_process(family, runtime);
    name_process(process, name);
    process->name.row = process_row;
    thread = add_thread(family, process, event->tid, name, 0);
    thread_name_clear(&thread->name);
    thread->name = thread_name;
    thread->has_run = has_run;
}

static void follow_map(struct family *family, const struct event *event, const char *path)
{
    struct family_process *process = process_for(family, event->pid);
    struct map_entry entry = event->map;
    entry.path = path;
    runtime_process_advance(process->runtime, event->time);
    runtime_process_map(process->runtime, &entry);
    process->is_polled = false;
}

static void follow_rename(struct family *family, const struct event *event, const char *name)
{
    struct family_thread *thread = event->type == EVENT_RENAME
                                       ? thread_for(family, event)
                                       : family_find_thread(family, event->tid);
    if (!thread || (event->type == EVENT_NAME && g_str_equal(name, thread->name.system_text)))
        return;
    thread_name_set(&thread->name, name, event->time);
    if (event->type == EVENT_RENAME && event->tid == event->pid &&
        thread->process->name.is_inherited) {
        name_process(thread->process, name);
        thread->process->name.is_inherited = false;
    }
}

static void follow_exit(struct family *family, const struct event *event)
{
    g_hash_table_remove(family->threads, GINT_TO_POINTER(event->tid));
    struct family_process *process = find_process(family, event->pid);
    if (process && process->thread_count == 0) {
        end_process(family, process, RUNTIME_EXITED);
        family->ended_processes++;
    }
}

void family_apply(struct family *family, const struct batch *batch, const struct event *event)
{
    const char *text = batch_bytes(batch, event->text);
    if (event->type == EVENT_FORK)
        follow_fork(family, event);
    else if (event->type == EVENT_EXEC)
        follow_exec(family, event, text);
    else if (event->type == EVENT_MAP)
        follow_map(family, event, text);
    else if (event->type == EVENT_RENAME || event->type == EVENT_NAME)
        follow_rename(family, event, text);
    else if (event->type == EVENT_EXIT)
        follow_exit(family, event);
    else if (event->type == EVENT_WARNING)
        runtime_warn(family->host, "%s", text);
}

void family_catch_up(struct family *family, uint64_t time)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, family->processes);
    for (struct family_process *process;
         g_hash_table_iter_next(&iterator, NULL, (void **)&process);) {
        bring_to(process, time);
        process->is_polled = false;
    }
}

void family_visit(const struct family *family,
                  void (*visit)(void *context, struct runtime_process *process), void *context)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, family->processes);
    for (struct family_process *process;
         g_hash_table_iter_next(&iterator, NULL, (void **)&process);)
        visit(context, process->runtime);
}
