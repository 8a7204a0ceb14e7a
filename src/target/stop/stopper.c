#include "target/stop/stopper.h"

#include <elf.h>
#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/auto.h"
#include "base/clock.h"
#include "base/error.h"
#include "target/status.h"
#include "target/stop/exec_rights.h"

/* A running thread stops within microseconds. One that takes longer is waiting for something. */
#define EAGER_TIME (100 * MICROSECOND)
#define PAUSE (200 * MICROSECOND)

enum {
    MAX_QUEUED_SIGNALS = 32,
    CALL_STOP = SIGTRAP | 0x80,
};

enum stopper_result stopper_explain_refusal(pid_t tid, GError **error)
{
    int cause = errno;
    g_autofree char *status = status_read(tid);
    if (cause == ESRCH || strchr("ZX", status_state(status)))
        return STOPPER_GONE;
    int tracer = status_number(status, "TracerPid", 0);
    if (tracer)
        error_set(error, "thread %d is traced by process %d; detach that debugger", tid, tracer);
    else
        error_set_code(error, ERROR_PERMISSION,
                       "no permission to stop thread %d; run jitscope as root, or see "
                       "kernel.yama.ptrace_scope",
                       tid);
    return STOPPER_REFUSED;
}

void stopper_note_call(struct stopper *thread)
{
    AUTO_CLEAR(task) task;
    task_init(&task, thread->tid, thread->tid);
    broken_call_note(&thread->call, &task);
}

static bool is_ignored(pid_t tid, int signal)
{
    g_autofree char *status = status_read(tid);
    return status_ignored_signals(status) & STATUS_SIGNAL(signal);
}

/* Being traced wakes a thread for signals that it ignores. Any other ends its call by right. */
bool stopper_take_call(struct stopper *thread)
{
    bool ignores = thread->signal && is_ignored(thread->tid, thread->signal);
    bool is_due = thread->signal && !ignores;
    if (thread->words_size == thread->abi->words_size &&
        broken_call_take(&thread->call, thread->abi, thread->tid, thread->words, is_due))
        stopper_write_registers(thread);
    if (thread->call.is_broken)
        thread->signal = 0;
    return ignores;
}

static bool is_handler_due(pid_t tid)
{
    g_autofree char *status = status_read(tid);
    uint64_t due = status_signals(status, "SigPnd");
    /* The kernel offers a signal for the whole process to its first thread. */
    if (status_number(status, "Tgid", 0) == tid)
        due |= status_signals(status, "ShdPnd");
    return due & status_signals(status, "SigCgt") & ~status_signals(status, "SigBlk");
}

/* A signal that came during the stop would have ended the wait, and the program may count on it. */
void stopper_yield_to_handler(struct stopper *thread)
{
    if (thread->call.is_broken &&
        broken_call_resume(&thread->call, thread->abi, thread->tid, thread->words,
                           thread->signal || is_handler_due(thread->tid)))
        stopper_write_registers(thread);
}

sigset_t stopper_defer_suspension(void)
{
    sigset_t suspension, before;
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    sigaddset(&suspension, SIGTTIN); /* for another process of our job */
    sigaddset(&suspension, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &suspension, &before);
    return before;
}

enum stopper_result stopper_interrupt(struct stopper *thread, GError **error)
{
    siginfo_t ignored;
    thread->is_our_child = waitid(P_PID, thread->tid, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
    if (ptrace(PTRACE_SEIZE, thread->tid, NULL, NULL) != 0)
        return stopper_explain_refusal(thread->tid, error);
    if (thread->may_be_waiting)
        stopper_note_call(thread);
    /* If it has just ended, stopper_await() finds that out. */
    ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
    return STOPPER_DONE;
}

/* The event is left with the kernel, which then still delivers a signal if we are killed. */
static enum stopper_result await_event(pid_t tid, uint64_t patience, siginfo_t *event)
{
    for (uint64_t start = clock_now();;) {
        event->si_pid = 0;
        if (waitid(P_PID, tid, event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
            return STOPPER_GONE;
        if (event->si_pid)
            return STOPPER_DONE;
        uint64_t waited = clock_now() - start;
        if (waited >= patience)
            return STOPPER_LATE;
        if (waited < EAGER_TIME)
            sched_yield();
        else
            g_usleep(PAUSE / MICROSECOND);
    }
}

enum stopper_result stopper_await(struct stopper *thread, uint64_t patience)
{
    siginfo_t event;
    enum stopper_result result = await_event(thread->tid, patience, &event);
    if (result != STOPPER_DONE)
        return result;
    if (event.si_code == CLD_TRAPPED && !stopper_read_registers(thread)) {
        /* It was killed while it was stopped, and its end is still to come. */
        result = await_event(thread->tid, patience, &event);
        if (result != STOPPER_DONE || event.si_code == CLD_TRAPPED)
            return result == STOPPER_GONE ? result : STOPPER_LATE;
    }
    if (event.si_code != CLD_TRAPPED) {
        /* Its parent hears of its end only after we have. */
        if (!thread->is_our_child)
            waitid(P_PID, thread->tid, &event, WEXITED | WNOHANG | __WALL);
        return STOPPER_GONE;
    }

    int signal = event.si_status & 0xff;
    bool is_delivery = event.si_status >> 8 != PTRACE_EVENT_STOP;
    bool was_suspended = !is_delivery && signal != SIGTRAP;
    thread->signal = is_delivery ? signal : 0;
    if (!was_suspended && signal != CALL_STOP)
        stopper_take_call(thread);
    return STOPPER_DONE;
}

bool stopper_read_registers(struct stopper *thread)
{
    struct iovec words = {thread->words, sizeof thread->words};
    if (ptrace(PTRACE_GETREGSET, thread->tid, NT_PRSTATUS, &words) != 0)
        return false;
    thread->words_size = words.iov_len;
    return true;
}

bool stopper_write_registers(const struct stopper *thread)
{
    struct iovec words = {(void *)thread->words, thread->words_size};
    return ptrace(PTRACE_SETREGSET, thread->tid, NT_PRSTATUS, &words) == 0;
}

bool stopper_resume(struct stopper *thread)
{
    exec_rights_restore(thread);
    stopper_yield_to_handler(thread);
    return ptrace(PTRACE_DETACH, thread->tid, NULL, (void *)(intptr_t)thread->signal) == 0;
}

void stopper_release(struct stopper *thread)
{
    if (!stopper_resume(thread))
        stopper_await(thread, SECOND);
}

bool stopper_follow_exec(struct stopper *thread, pid_t pid)
{
    /* A first thread that has ended takes interrupts for as long as nobody reaps it. */
    if (thread->tid == pid || ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) != 0)
        return false;
    thread->tid = pid;
    thread->is_our_child = status_read_number(pid, "PPid") == getpid();
    return true;
}

void stopper_reap_if_ended(pid_t tid)
{
    siginfo_t event = {0};
    if (waitid(P_PID, tid, &event, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 && event.si_pid &&
        event.si_code != CLD_TRAPPED)
        waitid(P_PID, tid, &event, WEXITED | WNOHANG | __WALL);
}

enum stopper_trap stopper_queued_trap(const struct stopper *thread)
{
    siginfo_t queued[MAX_QUEUED_SIGNALS];
    struct __ptrace_peeksiginfo_args range = {.nr = G_N_ELEMENTS(queued)};
    for (long i = ptrace(PTRACE_PEEKSIGINFO, thread->tid, &range, queued); i-- > 0;)
        if (queued[i].si_signo == SIGTRAP)
            return queued[i].si_code > 0 ? STOPPER_TRAP_RUN : STOPPER_TRAP_SENT;
    return STOPPER_TRAP_NONE;
}
