#include "sampler/ptrace/proc_scanner.h"

#include "base/auto.h"
#include "base/clock.h"
#include "base/containers/each.h"
#include "sampler/ptrace/new_tasks.h"
#include "sampler/ptrace/orphans.h"
#include "sampler/ptrace/task_table.h"
#include "target/target.h"

/* /proc gives the start of a process in ticks, and its id is taken a moment before that. */
#define START_TIME_ERROR (100 * MILLISECOND)
#define BRIEF_LIFE (10 * MILLISECOND)

struct proc_scanner {
    struct task_table tasks;
    struct new_tasks *new_tasks;
    struct orphans *orphans;
    GArray *ended_tids;
    pid_t launched_pid;
    uint64_t launch_time, last_start;
    struct cpu_account account;
};

static void add_root(struct proc_scanner *scanner, pid_t pid, bool awaits_exec)
{
    orphans_add_program(scanner->orphans, pid);
    struct polled_process *process = task_table_add_process(&scanner->tasks, pid, clock_now());
    if (!process)
        return;
    struct task_status status = {0};
    task_read_status(&process->leader, &status);
    process->program = status.program;
    process->awaits_exec = awaits_exec;
    scanner->launched_pid = awaits_exec ? pid : 0;
    scanner->launch_time = scanner->last_start = process->seen;
    map_watch_read(&process->maps, status.memory_size, (struct event){.tid = pid}, NULL);
    task_table_list_threads(&scanner->tasks, process, NULL);
    process->children_faults = status.children_faults;
    process_clock_skip_past(&process->clock, status.children_time, !awaits_exec);
}

struct proc_scanner *proc_scanner_create(const GArray *pids, bool awaits_exec,
                                         struct proc_scanner_listener listener)
{
    struct proc_scanner *scanner = g_new(struct proc_scanner, 1);
    *scanner =
        (struct proc_scanner){task_table_make(listener), new_tasks_create(), orphans_create(),
                              .ended_tids = g_array_new(false, false, sizeof(pid_t))};
    FOR_EACH_IN (pids, pid_t, pid)
        add_root(scanner, *pid, awaits_exec);
    return scanner;
}

void proc_scanner_destroy(struct proc_scanner *scanner)
{
    task_table_clear(&scanner->tasks);
    new_tasks_destroy(scanner->new_tasks);
    orphans_destroy(scanner->orphans);
    g_array_unref(scanner->ended_tids);
    g_free(scanner);
}

/* Once the ids have wrapped, the kernel skips those in use, and their owners only seem new. */
static bool is_old_process(const struct new_task *new_task)
{
    struct target target;
    target_find(&target, new_task->pid, NULL);
    return target.start_time && target.start_time + START_TIME_ERROR < new_task->time;
}

/* False if its process and its parent are both unknown to us. */
static bool welcome(struct proc_scanner *scanner, const struct new_task *new_task,
                    struct batch *batch)
{
    struct polled_process *process = task_table_process(&scanner->tasks, new_task->pid);
    const struct polled_process *parent =
        process ?: task_table_process(&scanner->tasks, new_task->parent_pid);
    if (!parent || task_table_thread(&scanner->tasks, new_task->tid))
        return parent;
    if (!process) {
        if (is_old_process(new_task) ||
            !(process = task_table_add_process(&scanner->tasks, new_task->pid,
                                               MAX(new_task->time, parent->seen))))
            return true;
        process->program = parent->program;
        process->maps = map_watch_fork(&parent->maps);
        process->has_known_parent = true;
        scanner->last_start = process->seen;
    }
    task_table_add_newborn(&scanner->tasks, process, new_task->tid, parent->leader.pid, batch);
    return true;
}

/* One that runs this program, or else any. NULL if all have ended. */
static const struct polled_process *find_relative(const struct proc_scanner *scanner,
                                                  uint64_t program)
{
    struct polled_process *process = NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, scanner->tasks.processes);
    while (g_hash_table_iter_next(&iterator, NULL, (void **)&process))
        if (process->program == program)
            break;
    return process;
}

static void welcome_if_orphan(struct proc_scanner *scanner, struct new_task new_task,
                              struct batch *batch)
{
    AUTO_CLEAR(task) task;
    task_init(&task, new_task.pid, new_task.pid);
    struct task_status status;
    if (new_task.tid != new_task.pid || !task_read_status(&task, &status) ||
        is_old_process(&new_task))
        return;
    const struct polled_process *relative = find_relative(scanner, status.program);
    if (!relative)
        return;
    bool is_fork = status.program && status.program == relative->program;
    new_task.parent_pid = relative->leader.pid;
    if (orphans_claim(scanner->orphans, &new_task, &status, is_fork, batch))
        welcome(scanner, &new_task, batch);
}

static void follow_exec(struct proc_scanner *scanner, struct polled_process *process,
                        const struct task_status *status, struct batch *batch)
{
    pid_t pid = process->leader.pid;
    task_table_end_threads(&scanner->tasks, process, NULL);
    task_table_add_thread(&scanner->tasks, process, pid);
    map_watch_clear(&process->maps);
    process->program = status->program;
    process->awaits_exec = false;
    scanner->last_start = clock_now();
    g_autofree char *name = target_program_name(pid);
    batch_put(batch, (struct event){EVENT_EXEC, pid, pid, .time = process->seen},
              name ?: status->name);
}

/* Returns whether it still runs the same program. */
static bool review(struct proc_scanner *scanner, struct polled_process *process,
                   const struct task_status *status, bool is_urgent, struct batch *batch)
{
    pid_t pid = process->leader.pid;
    bool is_same = status->program == process->program;
    if (!status->program || (is_same && process->awaits_exec))
        return false;
    if (!is_same)
        follow_exec(scanner, process, status, batch);
    if (map_watch_is_due(&process->maps, status->memory_size, is_urgent))
        map_watch_read(&process->maps, status->memory_size,
                       (struct event){EVENT_MAP, pid, pid, .time = process->seen}, batch);
    return is_same;
}

static void follow_children(struct proc_scanner *scanner, struct polled_process *process,
                            const struct task_status *status)
{
    orphans_note_member(scanner->orphans, process->leader.pid, status);
    if (status->children_faults <= process->children_faults)
        return;
    process->children_faults = status->children_faults;
    orphans_note_end(scanner->orphans);
    cpu_account_note_waited(&scanner->account, &process->clock, status->children_time,
                            clock_now() - process->seen);
}

static void end_process(struct proc_scanner *scanner, struct polled_process *process,
                        struct batch *batch)
{
    if (process->leader.pid == scanner->launched_pid &&
        process->seen < scanner->launch_time + BRIEF_LIFE)
        batch_put(batch, (struct event){EVENT_WARNING, .time = clock_now()},
                  "the program ended so soon that we may have missed its code; without perf "
                  "events it should run for 20 ms or more");
    cpu_account_read(&scanner->account, &process->clock);
    if (process->has_known_parent)
        cpu_account_note_end(&scanner->account, &process->clock);
    orphans_note_end(scanner->orphans);
    task_table_end_threads(&scanner->tasks, process, batch);
}

/* False once it has ended. */
static bool poll_process(struct proc_scanner *scanner, struct polled_process *process,
                         struct batch *batch)
{
    uint64_t now = clock_now();
    struct task_status status = {0};
    if (process->awaits_exec)
        scanner->launch_time = scanner->last_start = now;
    bool is_alive = task_read_status(&process->leader, &status);
    if (status.state)
        follow_children(scanner, process, &status);
    if (is_alive) {
        process->has_known_parent = task_table_process(&scanner->tasks, status.parent);
        review(scanner, process, &status, false, batch);
    } else if (status.thread_count <= 1) {
        end_process(scanner, process, batch);
        return false;
    }
    /* Some sandboxes hide the last id, and then this is how threads are found. */
    if (status.thread_count > process->thread_count)
        task_table_list_threads(&scanner->tasks, process, batch);
    if (status.program)
        process->seen = now;
    return true;
}

static void count_cpu_time(struct proc_scanner *scanner)
{
    bool are_all_there = true;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, scanner->tasks.processes);
    for (struct polled_process *process;
         g_hash_table_iter_next(&iterator, NULL, (void **)&process);)
        are_all_there &= cpu_account_read(&scanner->account, &process->clock);
    if (are_all_there)
        cpu_account_settle(&scanner->account);
}

void proc_scanner_scan(struct proc_scanner *scanner, struct batch *batch)
{
    g_autoptr(GArray) new_tasks = new_tasks_take(scanner->new_tasks);
    g_autoptr(GArray) strangers = g_array_new(false, false, sizeof(struct new_task));
    FOR_EACH_IN (new_tasks, struct new_task, new_task)
        if (!welcome(scanner, new_task, batch))
            g_array_append_vals(strangers, new_task, 1);

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, scanner->tasks.processes);
    for (void *process; g_hash_table_iter_next(&iterator, NULL, &process);)
        if (!poll_process(scanner, process, batch))
            g_hash_table_iter_remove(&iterator);

    /* Only now is it known whether a parent of theirs may have ended. */
    orphans_poll_ancestors(scanner->orphans, strangers->len > 0);
    FOR_EACH_IN (strangers, struct new_task, stranger)
        if (!welcome(scanner, stranger, batch))
            welcome_if_orphan(scanner, *stranger, batch);
    count_cpu_time(scanner);

    /* A leader ends with its process, since another thread's exec would bring it back. */
    for (size_t i = 0; i < scanner->ended_tids->len; i++) {
        struct polled_thread *thread =
            task_table_thread(&scanner->tasks, g_array_index(scanner->ended_tids, pid_t, i));
        if (thread && thread->tid != thread->process->leader.pid)
            task_table_end_thread(&scanner->tasks, thread, batch);
    }
    g_array_set_size(scanner->ended_tids, 0);
}

void *proc_scanner_find(const struct proc_scanner *scanner, pid_t tid)
{
    const struct polled_thread *thread = task_table_thread(&scanner->tasks, tid);
    return thread ? thread->state : NULL;
}

size_t proc_scanner_thread_count(const struct proc_scanner *scanner)
{
    return g_hash_table_size(scanner->tasks.threads);
}

void proc_scanner_visit(const struct proc_scanner *scanner,
                        void (*visit)(void *context, void *state))
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, scanner->tasks.threads);
    for (struct polled_thread *thread; g_hash_table_iter_next(&iterator, NULL, (void **)&thread);)
        visit(scanner->tasks.listener.context, thread->state);
}

void proc_scanner_note_exit(struct proc_scanner *scanner, pid_t tid)
{
    g_array_append_val(scanner->ended_tids, tid);
}

bool proc_scanner_prepare_sample(struct proc_scanner *scanner, pid_t tid,
                                 const struct task_status *status, uint64_t pc, struct batch *batch)
{
    struct polled_thread *thread = task_table_thread(&scanner->tasks, tid);
    struct polled_process *process = thread->process;
    struct task_status fresh = *status; /* a copy, since an exec ends the caller's thread */
    bool is_lost = !map_watch_covers(&process->maps, pc);
    if (is_lost)
        task_read_status(&process->leader, &fresh);
    if (!review(scanner, process, &fresh, is_lost, batch))
        return false;
    process->seen = clock_now();
    batch_put(batch, (struct event){EVENT_NAME, process->leader.pid, tid, .time = process->seen},
              status->name);
    return true;
}

uint64_t proc_scanner_last_start(const struct proc_scanner *scanner)
{
    return scanner->last_start;
}

uint64_t proc_scanner_cpu_time(const struct proc_scanner *scanner)
{
    return cpu_account_total(&scanner->account);
}
