#include "sampler/ptrace/orphans.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/containers/each.h"
#include "target/status.h"
#include "target/target.h"

#define POLL_INTERVAL (10 * MILLISECOND)
#define AGING_INTERVAL (500 * MILLISECOND)

enum {
    MAX_ANCESTORS = 64,
    MANY_ENDS = 12, /* among so many, one may well meet a stranger's birth by chance */
};

struct ancestor {
    struct task task;
    struct task_status status;
    uint64_t cpu_time;
    uint64_t last_run, last_wait; /* when we last found that it had run, or waited for a child */
    uint64_t last_fault;          /* likewise; a fork makes the parent take some */
    bool is_in_our_session;
};

struct orphans {
    GArray *ancestors;
    /* The ids of the program's processes, groups and sessions: lately, and just before that. */
    GHashTable *ids, *older_ids;
    uint64_t last_end, next_poll, next_aging;
    uint64_t recent_ends; /* halved at each aging */
    GHashTable *cgroups;
    bool has_warned;
};

static void clear_ancestor(void *ancestor)
{
    task_clear(&((struct ancestor *)ancestor)->task);
}

static uint64_t cpu_time_of(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    bool is_read = clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0;
    return is_read ? clock_from_timespec(time) : 0;
}

struct orphans *orphans_create(void)
{
    struct orphans *orphans = g_new0(struct orphans, 1);
    orphans->ancestors = g_array_new(false, false, sizeof(struct ancestor));
    g_array_set_clear_func(orphans->ancestors, clear_ancestor);
    orphans->ids = g_hash_table_new(NULL, NULL);
    orphans->older_ids = g_hash_table_new(NULL, NULL);
    orphans->cgroups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return orphans;
}

static const struct ancestor *find_ancestor(const struct orphans *orphans, pid_t pid)
{
    FOR_EACH_IN (orphans->ancestors, struct ancestor, ancestor)
        if (ancestor->task.pid == pid)
            return ancestor;
    return NULL;
}

void orphans_add_program(struct orphans *orphans, pid_t program)
{
    g_hash_table_add(orphans->cgroups, target_cgroup(program) ?: g_strdup(""));
    for (pid_t pid = program;
         pid > 0 && orphans->ancestors->len < MAX_ANCESTORS && !find_ancestor(orphans, pid);) {
        struct ancestor ancestor = {.cpu_time = cpu_time_of(pid)};
        task_init(&ancestor.task, pid, pid);
        task_read_status(&ancestor.task, &ancestor.status);
        ancestor.is_in_our_session = ancestor.status.session == getsid(program);
        if (pid == program || pid == getpid())
            clear_ancestor(&ancestor);
        else
            g_array_append_val(orphans->ancestors, ancestor);
        /* /proc may hide other users' processes, but init is always there. */
        pid = ancestor.status.parent ?: pid == 1 ? 0 : 1;
    }
}

void orphans_destroy(struct orphans *orphans)
{
    g_array_unref(orphans->ancestors);
    g_hash_table_unref(orphans->ids);
    g_hash_table_unref(orphans->older_ids);
    g_hash_table_unref(orphans->cgroups);
    g_free(orphans);
}

void orphans_poll_ancestors(struct orphans *orphans, bool has_new_tasks)
{
    uint64_t now = clock_now();
    if (now >= orphans->next_aging) {
        g_hash_table_unref(orphans->older_ids);
        orphans->older_ids = orphans->ids;
        orphans->ids = g_hash_table_new(NULL, NULL);
        orphans->next_aging = now + AGING_INTERVAL;
        orphans->recent_ends /= 2;
    }
    if (!has_new_tasks && now < orphans->next_poll)
        return;
    orphans->next_poll = now + POLL_INTERVAL;
    FOR_EACH_IN (orphans->ancestors, struct ancestor, ancestor) {
        struct task_status before = ancestor->status;
        task_read_status(&ancestor->task, &ancestor->status);
        /* One that is runnable may have been woken to wait for a child. */
        if (ancestor->status.children_faults != before.children_faults ||
            ancestor->status.state == 'R')
            ancestor->last_wait = now;
        if (ancestor->status.faults != before.faults)
            ancestor->last_fault = now;
        uint64_t cpu_time = cpu_time_of(ancestor->task.pid);
        if (cpu_time != ancestor->cpu_time || ancestor->status.state == 'R')
            ancestor->last_run = now;
        ancestor->cpu_time = cpu_time;
    }
}

void orphans_note_member(struct orphans *orphans, pid_t pid, const struct task_status *status)
{
    g_hash_table_add(orphans->ids, GINT_TO_POINTER(pid));
    g_hash_table_add(orphans->ids, GINT_TO_POINTER(status->group));
    g_hash_table_add(orphans->ids, GINT_TO_POINTER(status->session));
}

void orphans_note_end(struct orphans *orphans)
{
    orphans->last_end = clock_now();
    orphans->recent_ends++;
}

/*
 * An init that shares the program's session, as in a container, runs whenever it reaps. To start
 * another user's process takes a fork, and the first process of all does not do so in that session.
 */
static bool has_only_reaped(const struct ancestor *parent, const struct new_task *new_task)
{
    return (parent->task.pid == 1 || parent->last_fault < new_task->time) &&
           status_read_number(parent->task.pid, "Uid") != status_read_number(new_task->pid, "Uid");
}

/* A child starts in its parent's session, and can leave it only to lead one of its own. */
static bool is_adopted(const struct ancestor *parent, const struct new_task *new_task,
                       const struct task_status *status)
{
    return parent->last_run < new_task->time ||
           (status->session != parent->status.session && status->session != new_task->pid) ||
           has_only_reaped(parent, new_task);
}

/* It leads a session or is init's, and the ancestor that has it was busy, and so may have made it.
 */
static bool may_be_adopted(const struct ancestor *parent, const struct new_task *new_task,
                           const struct task_status *status)
{
    return (status->session == new_task->pid && !parent->is_in_our_session) ||
           parent->task.pid == 1;
}

static bool is_in_our_cgroup(const struct orphans *orphans, pid_t pid)
{
    g_autofree char *cgroup = target_cgroup(pid);
    return g_hash_table_contains(orphans->cgroups, cgroup ?: "");
}

static bool is_ours_or_new(const struct orphans *orphans, pid_t id, const struct new_task *new_task)
{
    return g_hash_table_contains(orphans->ids, GINT_TO_POINTER(id)) ||
           g_hash_table_contains(orphans->older_ids, GINT_TO_POINTER(id)) ||
           (id >= new_task->first_id && id <= new_task->pid);
}

static bool has_rival(const struct orphans *orphans, const struct new_task *new_task)
{
    FOR_EACH_IN (orphans->ancestors, struct ancestor, ancestor)
        if (ancestor->is_in_our_session && ancestor->last_wait > new_task->time)
            return true;
    return false;
}

bool orphans_claim(struct orphans *orphans, const struct new_task *new_task,
                   const struct task_status *status, bool is_fork, struct batch *batch)
{
    const struct ancestor *parent = find_ancestor(orphans, status->parent);
    bool is_orphan = parent && is_adopted(parent, new_task, status);
    if (!is_orphan && !(parent && may_be_adopted(parent, new_task, status)))
        return false;
    if (is_fork)
        return true;
    if (orphans->last_end < new_task->time || !is_ours_or_new(orphans, status->session, new_task) ||
        !is_ours_or_new(orphans, status->group, new_task) ||
        !is_in_our_cgroup(orphans, new_task->pid))
        return false;
    if (is_orphan && (orphans->recent_ends < MANY_ENDS || !has_rival(orphans, new_task)))
        return true;
    g_autofree char *warning =
        g_strdup_printf("process %d may be a daemon of the program's, and was left out; record it "
                        "with -p, or use perf events",
                        new_task->pid);
    if (!orphans->has_warned)
        batch_put(batch, (struct event){EVENT_WARNING, .time = clock_now()}, warning);
    orphans->has_warned = true;
    return false;
}
