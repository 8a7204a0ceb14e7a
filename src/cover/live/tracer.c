#include "cover/live/tracer.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/mover.h"
#include "base/clock.h"
#include "base/containers/each.h"
#include "base/error.h"
#include "cover/live/traced_thread.h"
#include "target/launch.h"
#include "target/status.h"
#include "target/stop/all_threads.h"
#include "target/stop/exec_rights.h"

/* A deadline may be this late after a stop. Each thread adds its share if there are many. */
#define POLL_INTERVAL (4 * MILLISECOND)
#define POLL_INTERVAL_SHARE (100 * MICROSECOND)

enum {
    EVENTS_AT_ONCE = 256,
    ROUNDS_AT_ONCE = 16,
    OPTIONS = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC |
              PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD,
};

#define FOR_EACH_THREAD(tracer, owner, name) \
    for (GHashTableIter iterator_, \
         *once_ = (g_hash_table_iter_init(&iterator_, (tracer)->threads), &iterator_); \
         once_; once_ = NULL) \
        for (struct traced_thread * (name); \
             g_hash_table_iter_next(&iterator_, NULL, (void **)&(name));) \
            if ((name)->process == (owner))

void tracer_init(struct tracer *tracer, struct tracer_listener listener, struct trap_log *log)
{
    *tracer =
        (struct tracer){.listener = listener,
                        .log = log,
                        .threads = g_hash_table_new_full(NULL, NULL, NULL, traced_thread_destroy),
                        .processes = g_ptr_array_new_with_free_func(g_free)};
}

static struct traced_thread *find_thread(const struct tracer *tracer, pid_t tid)
{
    return g_hash_table_lookup(tracer->threads, GINT_TO_POINTER(tid));
}

static struct traced_thread *add_thread(struct tracer *tracer, pid_t tid,
                                        struct traced_process *process)
{
    struct traced_thread *thread = traced_thread_create(tid, process);
    g_hash_table_insert(tracer->threads, GINT_TO_POINTER(tid), thread);
    return thread;
}

static struct traced_process *add_process(struct tracer *tracer, pid_t pid,
                                          const struct traced_process *parent)
{
    struct traced_process *process = g_new0(struct traced_process, 1);
    process->pid = pid;
    process->has_generated_code = parent && parent->has_generated_code;
    traps_init(&process->traps, pid, parent ? &parent->traps : NULL, tracer->log);
    g_ptr_array_add(tracer->processes, process);
    return process;
}

static void begin_program(struct tracer *tracer, struct traced_process *process)
{
    process->is_held = process->is_at_hook = true;
    tracer->listener.began(tracer->listener.context, process, NULL);
}

static gboolean belongs_to(G_GNUC_UNUSED void *tid, void *thread, void *process)
{
    return ((struct traced_thread *)thread)->process == process;
}

static void end_process(struct tracer *tracer, struct traced_process *process, enum runtime_end end)
{
    if (process->state)
        tracer->listener.ended(tracer->listener.context, process, end);
    traps_clear(&process->traps);
    g_hash_table_foreach_remove(tracer->threads, belongs_to, process);
    process->has_ended = true;
}

/* A new thread or process may report before its `creator` does, which is then NULL. */
static struct traced_thread *adopt(struct tracer *tracer, pid_t tid,
                                   const struct traced_thread *creator)
{
    g_autofree char *status = status_read(tid);
    if (!status_number(status, "TracerPid", 0))
        return NULL;
    const struct traced_thread *leader = find_thread(tracer, status_number(status, "Tgid", 0));
    if (leader)
        return add_thread(tracer, tid, leader->process);
    creator = creator ?: find_thread(tracer, status_number(status, "PPid", 0));
    struct traced_process *parent = creator ? creator->process : NULL;
    struct traced_process *process = add_process(tracer, tid, parent);
    if (parent && parent->state)
        tracer->listener.began(tracer->listener.context, process, parent);
    return add_thread(tracer, tid, process);
}

static void take_trap(struct traced_thread *thread)
{
    const struct arch *arch = arch_host();
    struct stopper *stopper = &thread->stopper;
    siginfo_t cause;
    if (ptrace(PTRACE_GETSIGINFO, stopper->tid, NULL, &cause) != 0 ||
        !stopper_read_registers(stopper))
        return;
    uint64_t address = stopper->words[arch->ptrace_program_counter] -= arch->mover->trap_advance;
    enum trap_kind kind =
        cause.si_code > 0 ? traps_take(&thread->process->traps, address) : TRAP_FOREIGN;
    if (kind == TRAP_FOREIGN) {
        stopper->signal = SIGTRAP;
        thread->process->is_held = thread->process->has_own_trap = true;
        return;
    }
    stopper_write_registers(stopper);
    thread->process->is_at_jit_hook |= kind == TRAP_JIT_HOOK;
    if (kind != TRAP_REACHED) {
        thread->hook = address;
        thread->process->is_held = thread->process->is_at_hook = true;
    }
}

/* Returns whether the new program has rights of its own, and so was let go. */
static bool release_if_privileged(struct tracer *tracer, pid_t pid)
{
    struct stopper stopper = {pid, .abi = arch_host()->call_abi};
    if (!stopper_read_registers(&stopper) || !exec_rights_are_lost(&stopper))
        return false;
    stopper_resume(&stopper);
    tracer->privileged_count++;
    /* Only a parent hears of the end of a process that it does not trace. */
    tracer->has_first_ended |=
        pid == tracer->first_pid && status_read_number(pid, "PPid") != getpid();
    return true;
}

/* Returns the thread, which after an exec is a new one or NULL. */
static struct traced_thread *take_stop(struct tracer *tracer, struct traced_thread *thread,
                                       int status)
{
    int event = status >> 16, signal = WSTOPSIG(status);
    unsigned long child;
    traced_thread_note_stop(thread, event == PTRACE_EVENT_STOP && signal != SIGTRAP);
    if (event == PTRACE_EVENT_EXEC) {
        pid_t pid = thread->stopper.tid;
        end_process(tracer, thread->process, RUNTIME_EXECUTED);
        if (release_if_privileged(tracer, pid))
            return NULL;
        thread = add_thread(tracer, pid, add_process(tracer, pid, NULL));
        begin_program(tracer, thread->process);
    } else if (event == PTRACE_EVENT_EXIT) {
        thread->is_exiting = true;
    } else if (event && event != PTRACE_EVENT_STOP) {
        if (ptrace(PTRACE_GETEVENTMSG, thread->stopper.tid, NULL, &child) == 0 &&
            !find_thread(tracer, child))
            adopt(tracer, child, thread);
    } else if (!event && signal == SIGTRAP) {
        take_trap(thread);
    } else if (!thread->is_suspended && traced_thread_take_signal(thread, event ? 0 : signal)) {
        FOR_EACH_THREAD (tracer, thread->process, other)
            traced_thread_interrupt_if_woken(other);
    }
    return thread;
}

static void take_event(struct tracer *tracer, pid_t tid, int status)
{
    struct traced_thread *thread = find_thread(tracer, tid);
    if (WIFSTOPPED(status) && !thread)
        thread = adopt(tracer, tid, NULL);
    if (WIFSTOPPED(status) && thread && WSTOPSIG(status) == TRACED_CALL_STOP) {
        traced_thread_pass_call(thread, thread->process->is_held);
    } else if (WIFSTOPPED(status) && thread) {
        if (!(thread = take_stop(tracer, thread, status)))
            return;
        thread->is_stopped = true;
        if (!thread->process->is_held || thread->is_exiting)
            traced_thread_resume(thread);
    } else if (thread && tid != thread->process->pid) {
        g_hash_table_remove(tracer->threads, GINT_TO_POINTER(tid));
    } else if (thread) {
        end_process(tracer, thread->process, RUNTIME_EXITED);
    }
    if (!WIFSTOPPED(status) && tid == tracer->first_pid && !tracer->has_first_ended) {
        tracer->has_first_ended = true;
        tracer->first_status = launch_shell_status(status);
    }
}

/* waitpid() prefers some threads, so none goes on until all that have stopped are known. */
static bool await_events(struct tracer *tracer, bool blocks)
{
    pid_t tids[EVENTS_AT_ONCE];
    int statuses[EVENTS_AT_ONCE];
    size_t count = 0;
    for (int flags = blocks ? __WALL : __WALL | WNOHANG; count < EVENTS_AT_ONCE; flags |= WNOHANG) {
        if ((tids[count] = TEMP_FAILURE_RETRY(waitpid(-1, &statuses[count], flags))) <= 0)
            break;
        count++;
    }
    for (size_t i = 0; i < count; i++)
        take_event(tracer, tids[i], statuses[i]);
    return count > 0;
}

static void note_calls(struct tracer *tracer)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tracer->threads);
    for (struct traced_thread *thread; g_hash_table_iter_next(&iterator, NULL, (void **)&thread);)
        if (!thread->is_stopped)
            traced_thread_note_call(thread);
    uint64_t interval = POLL_INTERVAL_SHARE * g_hash_table_size(tracer->threads);
    tracer->next_poll = clock_now() + MAX(interval, POLL_INTERVAL);
}

bool tracer_serve(struct tracer *tracer)
{
    size_t rounds = 0;
    while (rounds < ROUNDS_AT_ONCE && await_events(tracer, false))
        rounds++;
    if (clock_now() >= tracer->next_poll)
        note_calls(tracer);
    for (size_t i = tracer->processes->len; i-- > 0;)
        if (((struct traced_process *)tracer->processes->pdata[i])->has_ended)
            g_ptr_array_remove_index(tracer->processes, i);
    return rounds > 0;
}

/* Our traps would go to that one, which would let them end the program. */
static bool has_other_tracer(pid_t tid)
{
    int64_t tracer = status_read_number(tid, "TracerPid");
    return tracer > 0 && tracer != gettid();
}

static bool holds(void *tracer, pid_t tid)
{
    return find_thread(tracer, tid);
}

/* The threads that a thread of ours starts are ours already, and seizing those fails. */
static enum stopper_result seize(void *context, pid_t tid, GError **error)
{
    struct tracer *tracer = context;
    if (ptrace(PTRACE_SEIZE, tid, NULL, OPTIONS) != 0)
        return has_other_tracer(tid) ? stopper_explain_refusal(tid, error) : STOPPER_GONE;
    add_thread(tracer, tid, find_thread(tracer, tracer->first_pid)->process);
    return STOPPER_DONE;
}

bool tracer_seize(struct tracer *tracer, pid_t pid, bool is_running, GError **error)
{
    if (ptrace(PTRACE_SEIZE, pid, NULL, OPTIONS) != 0)
        return stopper_explain_refusal(pid, error) == STOPPER_GONE &&
               error_set(error, "process %d has ended, or its first thread has", pid);
    tracer->first_pid = pid;
    struct traced_process *process = add_process(tracer, pid, NULL);
    add_thread(tracer, pid, process);
    if (!is_running)
        return true;
    if (!all_threads_take(pid, (struct thread_taker){holds, seize, .context = tracer}, error))
        return false;
    begin_program(tracer, process);
    return true;
}

static bool is_still(const struct tracer *tracer, const struct traced_process *process)
{
    FOR_EACH_THREAD (tracer, process, thread)
        if (!thread->is_stopped && !thread->is_exiting && !thread->is_left_asleep)
            return false;
    bool has_pending = false;
    FOR_EACH_THREAD (tracer, process, thread) {
        if (thread->is_stopped && stopper_queued_trap(&thread->stopper) == STOPPER_TRAP_RUN) {
            thread->is_suspended = thread->is_left_asleep = false;
            traced_thread_resume(thread);
            has_pending = true;
        }
    }
    return !has_pending;
}

bool tracer_hold(struct tracer *tracer, struct traced_process *process, enum tracer_hold which)
{
    process->is_held = true;
    FOR_EACH_THREAD (tracer, process, thread) {
        thread->is_left_asleep = false;
        if (thread->is_stopped || thread->is_exiting)
            continue;
        thread->is_left_asleep = traced_thread_note_call(thread) && which == HOLD_RUNNING;
        if (!thread->is_left_asleep)
            ptrace(PTRACE_INTERRUPT, thread->stopper.tid, NULL, NULL);
    }
    while (!process->has_ended && !is_still(tracer, process) && await_events(tracer, true))
        continue;
    return !process->has_ended;
}

/* If something else stops it first, it meets the hook again, which does no harm. */
static void step_over_hook(struct traced_thread *thread)
{
    struct traced_process *process = thread->process;
    uint64_t hook = thread->hook;
    pid_t tid = thread->stopper.tid;
    siginfo_t event = {0};
    thread->hook = 0;
    traps_switch_hook(&process->traps, hook, false);
    thread->is_stopped = false;
    bool has_stepped = ptrace(PTRACE_SINGLESTEP, tid, NULL, NULL) == 0 &&
                       waitid(P_PID, tid, &event, WSTOPPED | WEXITED | WNOWAIT | __WALL) == 0 &&
                       event.si_code == CLD_TRAPPED && event.si_status == SIGTRAP;
    traps_switch_hook(&process->traps, hook, true);
    if (has_stepped)
        thread->is_stopped = waitpid(tid, NULL, __WALL) == tid;
}

void tracer_release(struct tracer *tracer, struct traced_process *process)
{
    process->is_held = process->is_at_hook = process->is_at_jit_hook = process->has_own_trap =
        false;
    FOR_EACH_THREAD (tracer, process, thread)
        if (thread->hook)
            step_over_hook(thread);
    FOR_EACH_THREAD (tracer, process, thread)
        if (thread->is_stopped)
            traced_thread_resume(thread);
}

/* A sleeper may wake, and reach a trap or fork, just before the traps are out. */
static void leave_process(struct tracer *tracer, struct traced_process *process)
{
    if (process->has_ended ||
        !tracer_hold(tracer, process, process->has_generated_code ? HOLD_ALL : HOLD_RUNNING))
        return;
    traps_lift(&process->traps, 0, UINT64_MAX);
    if (!tracer_hold(tracer, process, HOLD_RUNNING))
        return;
    FOR_EACH_THREAD (tracer, process, thread)
        if (thread->is_stopped)
            stopper_resume(&thread->stopper);
    end_process(tracer, process, RUNTIME_LEFT);
}

void tracer_leave(struct tracer *tracer)
{
    /* The newest go first, as a parent cannot stop while it waits for the child of a vfork. */
    while (tracer->processes->len > 0) {
        struct traced_process *process = tracer->processes->pdata[tracer->processes->len - 1];
        leave_process(tracer, process);
        g_ptr_array_remove(tracer->processes, process);
    }
    g_hash_table_unref(tracer->threads);
    g_ptr_array_unref(tracer->processes);
}
