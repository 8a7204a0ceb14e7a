#include "sampler/census.h"

#include <string.h>

#include "base/clock.h"
#include "sampler/map_watch.h"
#include "sampler/newcomers.h"
#include "target/target.h"

#define BRIEF_LIFE (10 * MILLISECOND)

struct process {
    struct task leader;
    uint64_t program;
    bool awaits_exec;
    uint64_t seen; /* when it was last known to run that program */
    struct map_watch maps;
    size_t thread_count;
    clockid_t clock;
    uint64_t cpu_time;
};

struct thread {
    struct process *process;
    pid_t tid;
    char name[sizeof(struct task_status){0}.name];
    void *state;
};

struct census {
    struct census_listener listener;
    GHashTable *processes, *threads; /* by their ids */
    struct newcomers *newcomers;
    GArray *ended_tids;
    pid_t launched_pid;
    uint64_t launch_time, last_start;
    uint64_t cpu_time;
};

static void *lookup(GHashTable *table, pid_t id)
{
    return g_hash_table_lookup(table, GINT_TO_POINTER(id));
}

static void free_process(void *pointer)
{
    struct process *process = pointer;
    task_clear(&process->leader);
    map_watch_clear(&process->maps);
    g_free(process);
}

static void count_cpu_time(struct census *census, struct process *process)
{
    struct timespec now;
    if (clock_gettime(process->clock, &now) != 0 || clock_from_timespec(now) < process->cpu_time)
        return;
    census->cpu_time += clock_from_timespec(now) - process->cpu_time;
    process->cpu_time = clock_from_timespec(now);
}

static struct process *add_process(struct census *census, pid_t pid, uint64_t time)
{
    struct process *process = g_new0(struct process, 1);
    if (clock_getcpuclockid(pid, &process->clock) != 0) {
        g_free(process);
        return NULL;
    }
    task_init(&process->leader, pid, pid);
    process->seen = census->last_start = time;
    g_hash_table_insert(census->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static void add_thread(struct census *census, struct process *process, pid_t tid, bool is_new)
{
    struct thread *thread = g_new(struct thread, 1);
    *thread = (struct thread){.process = process, .tid = tid};
    thread->state =
        census->listener.born(census->listener.context, process->leader.pid, tid, is_new);
    process->thread_count++;
    g_hash_table_insert(census->threads, GINT_TO_POINTER(tid), thread);
}

/* `batch` may be NULL. */
static void end_thread(struct census *census, struct thread *thread, struct batch *batch)
{
    struct event exit = {EVENT_EXIT, thread->process->leader.pid, thread->tid, .time = clock_now()};
    if (batch)
        batch_put(batch, exit, NULL);
    census->listener.gone(census->listener.context, thread->state);
    thread->process->thread_count--;
    g_hash_table_remove(census->threads, GINT_TO_POINTER(thread->tid));
}

static void end_threads(struct census *census, const struct process *process, struct batch *batch)
{
    g_autoptr(GList) threads = g_hash_table_get_values(census->threads);
    for (GList *link = threads; link; link = link->next)
        if (!process || ((struct thread *)link->data)->process == process)
            end_thread(census, link->data, batch);
}

static void report_fork(struct batch *batch, pid_t pid, pid_t tid, pid_t parent, uint64_t time)
{
    batch_put(batch, (struct event){EVENT_FORK, pid, tid, time, .parent = {parent, parent}}, NULL);
}

/* `batch` is NULL for those that were there before us. */
static void list_threads(struct census *census, struct process *process, struct batch *batch)
{
    pid_t pid = process->leader.pid;
    g_autoptr(GArray) tids = target_threads(pid);
    for (size_t i = 0; i < tids->len; i++) {
        pid_t tid = g_array_index(tids, pid_t, i);
        if (lookup(census->threads, tid) || (batch && tid == pid))
            continue;
        add_thread(census, process, tid, batch);
        if (batch)
            report_fork(batch, pid, tid, pid, process->seen);
    }
}

struct census *census_create(pid_t pid, bool awaits_exec, struct census_listener listener)
{
    struct census *census = g_new(struct census, 1);
    *census = (struct census){listener, g_hash_table_new_full(NULL, NULL, NULL, free_process),
                              g_hash_table_new_full(NULL, NULL, NULL, g_free), newcomers_create(),
                              .ended_tids = g_array_new(false, false, sizeof(pid_t))};
    struct process *process = add_process(census, pid, clock_now());
    if (!process)
        return census;
    struct task_status status = {0};
    task_read_status(&process->leader, &status);
    process->program = status.program;
    process->awaits_exec = awaits_exec;
    census->launched_pid = awaits_exec ? pid : 0;
    census->launch_time = process->seen;
    map_watch_read(&process->maps, status.memory_size, (struct event){.tid = pid}, NULL);
    list_threads(census, process, NULL);
    count_cpu_time(census, process);
    census->cpu_time = 0;
    return census;
}

void census_destroy(struct census *census)
{
    end_threads(census, NULL, NULL);
    g_hash_table_unref(census->threads);
    g_hash_table_unref(census->processes);
    newcomers_destroy(census->newcomers);
    g_array_unref(census->ended_tids);
    g_free(census);
}

static void welcome(struct census *census, const struct newcomer *newcomer, struct batch *batch)
{
    struct process *process = lookup(census->processes, newcomer->pid);
    const struct process *parent = process ?: lookup(census->processes, newcomer->parent_pid);
    if (!parent || lookup(census->threads, newcomer->tid))
        return;
    if (!process) {
        if (!(process = add_process(census, newcomer->pid, MAX(newcomer->time, parent->seen))))
            return;
        process->program = parent->program;
        process->maps = map_watch_fork(&parent->maps);
    }
    add_thread(census, process, newcomer->tid, true);
    report_fork(batch, newcomer->pid, newcomer->tid, parent->leader.pid, process->seen);
}

static void follow_exec(struct census *census, struct process *process,
                        const struct task_status *status, struct batch *batch)
{
    pid_t pid = process->leader.pid;
    end_threads(census, process, NULL);
    add_thread(census, process, pid, false);
    map_watch_clear(&process->maps);
    process->program = status->program;
    process->awaits_exec = false;
    census->last_start = clock_now();
    batch_put(batch, (struct event){EVENT_EXEC, pid, pid, .time = process->seen}, status->name);
}

/* Returns whether it still runs the same program. */
static bool review(struct census *census, struct process *process, const struct task_status *status,
                   bool is_urgent, struct batch *batch)
{
    pid_t pid = process->leader.pid;
    bool is_same = status->program == process->program;
    if (!status->program || (is_same && process->awaits_exec))
        return false;
    if (!is_same)
        follow_exec(census, process, status, batch);
    if (map_watch_is_due(&process->maps, status->memory_size, is_urgent))
        map_watch_read(&process->maps, status->memory_size,
                       (struct event){EVENT_MAP, pid, pid, .time = process->seen}, batch);
    return is_same;
}

/* When the program that we launched has ended. */
static void warn_of_misses(const struct census *census, const struct process *program,
                           const struct task_status *status, struct batch *batch)
{
    uint64_t all = program->cpu_time + status->children_time;
    uint64_t missed = all - MIN(all, census->cpu_time);
    g_autofree char *warning = NULL;
    if (program->seen < census->launch_time + BRIEF_LIFE)
        warning = g_strdup("the program ended so soon that we may have missed its code; without "
                           "perf events it should run for 20 ms or more");
    else if (missed > MAX(all / 10, BRIEF_LIFE))
        warning = g_strdup_printf("%.0f%% of the CPU time went unseen, in processes that ended "
                                  "between two looks; perf events would see them",
                                  100.0 * missed / all);
    if (warning)
        batch_put(batch, (struct event){EVENT_WARNING, .time = clock_now()}, warning);
}

/* False once it has ended. */
static bool look_at(struct census *census, struct process *process, struct batch *batch)
{
    uint64_t now = clock_now();
    struct task_status status = {0};
    count_cpu_time(census, process);
    if (process->awaits_exec)
        census->launch_time = census->last_start = now;
    if (task_read_status(&process->leader, &status)) {
        review(census, process, &status, false, batch);
    } else if (status.thread_count <= 1) {
        if (process->leader.pid == census->launched_pid)
            warn_of_misses(census, process, &status, batch);
        end_threads(census, process, batch);
        return false;
    }
    /* Some sandboxes hide the last id, and then this is how threads are found. */
    if (status.thread_count > process->thread_count)
        list_threads(census, process, batch);
    if (status.program)
        process->seen = now;
    return true;
}

void census_take(struct census *census, struct batch *batch)
{
    g_autoptr(GArray) newcomers = newcomers_take(census->newcomers);
    for (size_t i = 0; i < newcomers->len; i++)
        welcome(census, &g_array_index(newcomers, struct newcomer, i), batch);

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, census->processes);
    for (void *process; g_hash_table_iter_next(&iterator, NULL, &process);)
        if (!look_at(census, process, batch))
            g_hash_table_iter_remove(&iterator);

    /* A leader ends with its process, since another thread's exec would bring it back. */
    for (size_t i = 0; i < census->ended_tids->len; i++) {
        struct thread *thread =
            lookup(census->threads, g_array_index(census->ended_tids, pid_t, i));
        if (thread && thread->tid != thread->process->leader.pid)
            end_thread(census, thread, batch);
    }
    g_array_set_size(census->ended_tids, 0);
}

void *census_find(const struct census *census, pid_t tid)
{
    const struct thread *thread = lookup(census->threads, tid);
    return thread ? thread->state : NULL;
}

size_t census_thread_count(const struct census *census)
{
    return g_hash_table_size(census->threads);
}

void census_visit(const struct census *census, void (*visit)(void *context, void *state))
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, census->threads);
    for (struct thread *thread; g_hash_table_iter_next(&iterator, NULL, (void **)&thread);)
        visit(census->listener.context, thread->state);
}

void census_note_exit(struct census *census, pid_t tid)
{
    g_array_append_val(census->ended_tids, tid);
}

bool census_prepare_sample(struct census *census, pid_t tid, const struct task_status *status,
                           uint64_t pc, struct batch *batch)
{
    struct thread *thread = lookup(census->threads, tid);
    struct process *process = thread->process;
    struct task_status fresh = *status; /* a copy, since an exec ends the caller's thread */
    bool is_lost = !map_watch_covers(&process->maps, pc);
    if (is_lost)
        task_read_status(&process->leader, &fresh);
    if (!review(census, process, &fresh, is_lost, batch))
        return false;
    process->seen = clock_now();
    if (strcmp(thread->name, status->name) != 0) {
        memcpy(thread->name, status->name, sizeof thread->name);
        batch_put(batch,
                  (struct event){EVENT_RENAME, process->leader.pid, tid, .time = process->seen},
                  thread->name);
    }
    return true;
}

uint64_t census_last_start(const struct census *census)
{
    return census->last_start;
}

uint64_t census_cpu_time(const struct census *census)
{
    return census->cpu_time;
}
