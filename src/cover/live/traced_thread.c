#include "cover/live/traced_thread.h"

#include <errno.h>
#include <sys/ptrace.h>

#include "arch/arch.h"
#include "target/status.h"

struct traced_thread *traced_thread_create(pid_t tid, struct traced_process *process)
{
    struct traced_thread *thread = g_new(struct traced_thread, 1);
    *thread = (struct traced_thread){{tid, arch_host()->call_abi, .call.sees_all_signals = true},
                                     .process = process};
    task_init(&thread->task, tid, tid);
    traced_thread_note_call(thread);
    return thread;
}

void traced_thread_destroy(void *thread)
{
    task_clear(&((struct traced_thread *)thread)->task);
    g_free(thread);
}

bool traced_thread_note_call(struct traced_thread *thread)
{
    bool is_asleep = broken_call_note(&thread->stopper.call, &thread->task);
    thread->was_asleep |= is_asleep;
    return is_asleep;
}

void traced_thread_note_stop(struct traced_thread *thread, bool is_suspended)
{
    thread->awaits_sigcont = thread->was_suspended;
    thread->was_suspended = thread->is_suspended;
    thread->is_suspended = is_suspended;
    thread->was_asleep = false;
}

bool traced_thread_take_signal(struct traced_thread *thread, int signal)
{
    struct stopper *stopper = &thread->stopper;
    stopper->signal = signal;
    /* Job control fails some calls even without us. */
    if (thread->was_suspended || (thread->awaits_sigcont && signal == SIGCONT))
        return false;
    siginfo_t cause;
    return stopper_read_registers(stopper) && stopper_take_call(stopper) &&
           ptrace(PTRACE_GETSIGINFO, stopper->tid, NULL, &cause) == 0 && cause.si_code != SI_TKILL;
}

void traced_thread_interrupt_if_woken(struct traced_thread *thread)
{
    struct task_status status;
    if (thread->was_asleep && task_read_status(&thread->task, &status) && status.state == 'R')
        ptrace(PTRACE_INTERRUPT, thread->stopper.tid, NULL, NULL);
}

static bool is_signal_due(pid_t tid)
{
    g_autofree char *status = status_read(tid);
    return (status_signals(status, "SigPnd") | status_signals(status, "ShdPnd")) &
           ~status_signals(status, "SigBlk") & ~status_ignored_signals(status);
}

/* A call can be taken up again only from an ordinary stop. One with a deadline may end half done.
 */
void traced_thread_pass_call(struct traced_thread *thread, bool must_stop)
{
    pid_t tid = thread->stopper.tid;
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, (void *)sizeof call, &call);
    bool may_be_broken = call.op == PTRACE_SYSCALL_INFO_EXIT &&
                         (call.exit.rval == -EINTR ||
                          (call.exit.rval > 0 && !thread->stopper.call.progress.deadline));
    if (must_stop || (may_be_broken && !is_signal_due(tid)))
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    ptrace(call.op == PTRACE_SYSCALL_INFO_ENTRY ? PTRACE_SYSCALL : PTRACE_CONT, tid, NULL, NULL);
}

/* A call that was broken once is followed to its end, so that it cannot fail without a stop. */
void traced_thread_resume(struct traced_thread *thread)
{
    struct stopper *stopper = &thread->stopper;
    enum __ptrace_request request = thread->is_suspended      ? PTRACE_LISTEN
                                    : stopper->call.is_broken ? PTRACE_SYSCALL
                                                              : PTRACE_CONT;
    stopper_yield_to_handler(stopper);
    ptrace(request, stopper->tid, NULL, (void *)(intptr_t)stopper->signal);
    thread->is_stopped = false;
    stopper->signal = 0;
}
