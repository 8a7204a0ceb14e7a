#include "sampler/census.h"

#include "base/auto.h"
#include "base/clock.h"
#include "base/each.h"
#include "sampler/newcomers.h"
#include "sampler/orphans.h"
#include "sampler/task_table.h"
#include "target/target.h"

#define BRIEF_LIFE (10 * MILLISECOND)

struct census {
    struct task_table tasks;
    struct newcomers *newcomers;
    struct orphans *orphans;
    GArray *ended_tids;
    pid_t launched_pid;
    uint64_t launch_time, last_start;
    struct cpu_account account;
};

struct census *census_create(pid_t pid, bool awaits_exec, struct census_listener listener)
{
    struct census *census = g_new(struct census, 1);
    *census = (struct census){task_table_make(listener), newcomers_create(), orphans_create(pid),
                              .ended_tids = g_array_new(false, false, sizeof(pid_t))};
    struct polled_process *process = task_table_add_process(&census->tasks, pid, clock_now());
    if (!process)
        return census;
    struct task_status status = {0};
    task_read_status(&process->leader, &status);
    process->program = status.program;
    process->awaits_exec = awaits_exec;
    census->launched_pid = awaits_exec ? pid : 0;
    census->launch_time = census->last_start = process->seen;
    map_watch_read(&process->maps, status.memory_size, (struct event){.tid = pid}, NULL);
    task_table_list_threads(&census->tasks, process, NULL);
    process->children_faults = status.children_faults;
    process_clock_skip_past(&process->clock, status.children_time, !awaits_exec);
    return census;
}

void census_destroy(struct census *census)
{
    task_table_clear(&census->tasks);
    newcomers_destroy(census->newcomers);
    orphans_destroy(census->orphans);
    g_array_unref(census->ended_tids);
    g_free(census);
}

/* False if its process and its parent are both unknown to us. */
static bool welcome(struct census *census, const struct newcomer *newcomer, struct batch *batch)
{
    struct polled_process *process = task_table_process(&census->tasks, newcomer->pid);
    const struct polled_process *parent =
        process ?: task_table_process(&census->tasks, newcomer->parent_pid);
    if (!parent || task_table_thread(&census->tasks, newcomer->tid))
        return parent;
    if (!process) {
        if (!(process = task_table_add_process(&census->tasks, newcomer->pid,
                                               MAX(newcomer->time, parent->seen))))
            return true;
        process->program = parent->program;
        process->maps = map_watch_fork(&parent->maps);
        process->has_known_parent = true;
        census->last_start = process->seen;
    }
    task_table_add_newborn(&census->tasks, process, newcomer->tid, parent->leader.pid, batch);
    return true;
}

/* One that runs this program, or else any. NULL if all have ended. */
static const struct polled_process *find_relative(const struct census *census, uint64_t program)
{
    struct polled_process *process = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, census->tasks.processes);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&process))
        if (process->program == program)
            break;
    return process;
}

static void welcome_if_orphan(struct census *census, struct newcomer newcomer, struct batch *batch)
{
    AUTO_CLEAR(task) task;
    task_init(&task, newcomer.pid, newcomer.pid);
    struct task_status status;
    if (newcomer.tid != newcomer.pid || !task_read_status(&task, &status))
        return;
    const struct polled_process *relative = find_relative(census, status.program);
    if (!relative)
        return;
    bool is_fork = status.program && status.program == relative->program;
    newcomer.parent_pid = relative->leader.pid;
    if (orphans_claim(census->orphans, &newcomer, &status, is_fork, batch))
        welcome(census, &newcomer, batch);
}

static void follow_exec(struct census *census, struct polled_process *process,
                        const struct task_status *status, struct batch *batch)
{
    pid_t pid = process->leader.pid;
    task_table_end_threads(&census->tasks, process, NULL);
    task_table_add_thread(&census->tasks, process, pid);
    map_watch_clear(&process->maps);
    process->program = status->program;
    process->awaits_exec = false;
    census->last_start = clock_now();
    g_autofree char *name = target_program_name(pid);
    batch_put(batch, (struct event){EVENT_EXEC, pid, pid, .time = process->seen},
              name ?: status->name);
}

/* Returns whether it still runs the same program. */
static bool review(struct census *census, struct polled_process *process,
                   const struct task_status *status, bool is_urgent, struct batch *batch)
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

static void follow_children(struct census *census, struct polled_process *process,
                            const struct task_status *status)
{
    orphans_note_member(census->orphans, process->leader.pid, status);
    if (status->children_faults <= process->children_faults)
        return;
    process->children_faults = status->children_faults;
    orphans_note_end(census->orphans);
    cpu_account_note_waited(&census->account, &process->clock, status->children_time,
                            clock_now() - process->seen);
}

static void end_process(struct census *census, struct polled_process *process, struct batch *batch)
{
    if (process->leader.pid == census->launched_pid &&
        process->seen < census->launch_time + BRIEF_LIFE)
        batch_put(batch, (struct event){EVENT_WARNING, .time = clock_now()},
                  "the program ended so soon that we may have missed its code; without perf "
                  "events it should run for 20 ms or more");
    cpu_account_read(&census->account, &process->clock);
    if (process->has_known_parent)
        cpu_account_note_end(&census->account, &process->clock);
    orphans_note_end(census->orphans);
    task_table_end_threads(&census->tasks, process, batch);
}

/* False once it has ended. */
static bool look_at(struct census *census, struct polled_process *process, struct batch *batch)
{
    uint64_t now = clock_now();
    struct task_status status = {0};
    if (process->awaits_exec)
        census->launch_time = census->last_start = now;
    bool is_alive = task_read_status(&process->leader, &status);
    if (status.state)
        follow_children(census, process, &status);
    if (is_alive) {
        process->has_known_parent = task_table_process(&census->tasks, status.parent);
        review(census, process, &status, false, batch);
    } else if (status.thread_count <= 1) {
        end_process(census, process, batch);
        return false;
    }
    /* Some sandboxes hide the last id, and then this is how threads are found. */
    if (status.thread_count > process->thread_count)
        task_table_list_threads(&census->tasks, process, batch);
    if (status.program)
        process->seen = now;
    return true;
}

static void count_cpu_time(struct census *census)
{
    bool are_all_there = true;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, census->tasks.processes);
    for (struct polled_process *process;
         g_hash_table_iter_next(&iterator, NULL, (void **)&process);)
        are_all_there &= cpu_account_read(&census->account, &process->clock);
    if (are_all_there)
        cpu_account_settle(&census->account);
}

void census_take(struct census *census, struct batch *batch)
{
    g_autoptr(GArray) newcomers = newcomers_take(census->newcomers);
    g_autoptr(GArray) strangers = g_array_new(false, false, sizeof(struct newcomer));
    FOR_EACH_IN (newcomers, struct newcomer, newcomer)
        if (!welcome(census, newcomer, batch))
            g_array_append_vals(strangers, newcomer, 1);

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, census->tasks.processes);
    for (void *process; g_hash_table_iter_next(&iterator, NULL, &process);)
        if (!look_at(census, process, batch))
            g_hash_table_iter_remove(&iterator);

    /* Only now is it known whether a parent of theirs may have ended. */
    orphans_poll_ancestors(census->orphans, strangers->len > 0);
    FOR_EACH_IN (strangers, struct newcomer, stranger)
        if (!welcome(census, stranger, batch))
            welcome_if_orphan(census, *stranger, batch);
    count_cpu_time(census);

    /* A leader ends with its process, since another thread's exec would bring it back. */
    for (size_t i = 0; i < census->ended_tids->len; i++) {
        struct polled_thread *thread =
            task_table_thread(&census->tasks, g_array_index(census->ended_tids, pid_t, i));
        if (thread && thread->tid != thread->process->leader.pid)
            task_table_end_thread(&census->tasks, thread, batch);
    }
    g_array_set_size(census->ended_tids, 0);
}

void *census_find(const struct census *census, pid_t tid)
{
    const struct polled_thread *thread = task_table_thread(&census->tasks, tid);
    return thread ? thread->state : NULL;
}

size_t census_thread_count(const struct census *census)
{
    return g_hash_table_size(census->tasks.threads);
}

void census_visit(const struct census *census, void (*visit)(void *context, void *state))
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, census->tasks.threads);
    for (struct polled_thread *thread; g_hash_table_iter_next(&iterator, NULL, (void **)&thread);)
        visit(census->tasks.listener.context, thread->state);
}

void census_note_exit(struct census *census, pid_t tid)
{
    g_array_append_val(census->ended_tids, tid);
}

bool census_prepare_sample(struct census *census, pid_t tid, const struct task_status *status,
                           uint64_t pc, struct batch *batch)
{
    struct polled_thread *thread = task_table_thread(&census->tasks, tid);
    struct polled_process *process = thread->process;
    struct task_status fresh = *status; /* a copy, since an exec ends the caller's thread */
    bool is_lost = !map_watch_covers(&process->maps, pc);
    if (is_lost)
        task_read_status(&process->leader, &fresh);
    if (!review(census, process, &fresh, is_lost, batch))
        return false;
    process->seen = clock_now();
    batch_put(batch, (struct event){EVENT_NAME, process->leader.pid, tid, .time = process->seen},
              status->name);
    return true;
}

uint64_t census_last_start(const struct census *census)
{
    return census->last_start;
}

uint64_t census_cpu_time(const struct census *census)
{
    return cpu_account_total(&census->account);
}
