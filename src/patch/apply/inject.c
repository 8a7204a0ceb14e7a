#include "patch/apply/inject.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "arch/editing.h"
#include "base/clock.h"
#include "patch/apply/resume.h"
#include "target/stop/blocked.h"

#define EAGER_TIME (200 * MICROSECOND)
#define PAUSE (100 * MICROSECOND)

enum {
    THREAD_FLAGS = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM,
    CLONE_STOP = SIGTRAP | PTRACE_EVENT_CLONE << 8,
    ENDED = -1,
    LARGEST_REGSET = 16 << 10,
    ERESTARTNOINTR = 513,
};

/* Returns the status of the stop, and leaves it with the kernel as stopper_await() does. */
static int await_stop(pid_t tid)
{
    for (uint64_t start = clock_now();;) {
        siginfo_t event = {0};
        if (waitid(P_PID, tid, &event, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
            return ENDED;
        if (event.si_pid)
            return event.si_code == CLD_TRAPPED ? event.si_status : ENDED;
        if (clock_now() - start < EAGER_TIME)
            sched_yield();
        else if (blocked_thread_state(tid, tid) == 'Z') /* a first thread's end is reported last */
            return ENDED;
        else
            g_usleep(PAUSE / MICROSECOND);
    }
}

/* Only SIGSTOP is not blocked, and it is passed on. */
static int run_to_stop(pid_t tid, enum __ptrace_request request, int last_stop)
{
    intptr_t signal = last_stop == SIGSTOP ? SIGSTOP : 0;
    ptrace(request, tid, NULL, (void *)signal);
    return await_stop(tid);
}

/* Runs the call that is next, up to the stop at its exit. `child` may be NULL. */
static int64_t finish_call(struct stopper *thread, pid_t *child)
{
    for (int edges = 0, stop = 0; edges < 2; edges += stop == RESUME_CALL_STOP) {
        unsigned long message;
        if ((stop = run_to_stop(thread->tid, PTRACE_SYSCALL, stop)) == ENDED)
            return -ESRCH;
        if (child && stop == CLONE_STOP &&
            ptrace(PTRACE_GETEVENTMSG, thread->tid, NULL, &message) == 0)
            *child = message;
    }
    const struct arch_editing *editing = arch_editing(arch_host());
    return stopper_read_registers(thread) ? (int64_t)thread->words[editing->result_word] : -ESRCH;
}

bool inject_resume_at(struct stopper *thread, uint64_t stub, const uint8_t *entry)
{
    int broken_call_word = arch_editing(arch_host())->broken_call_word;
    if (broken_call_word >= 0)
        thread->words[broken_call_word] = -1;
    thread->words[arch_host()->ptrace_program_counter] = stub + (entry - stub_start);
    return stopper_write_registers(thread);
}

static bool prepare_call(struct stopper *thread, uint64_t stub, struct injected_call call)
{
    const struct arch_editing *editing = arch_editing(arch_host());
    thread->words[editing->call_number_word] = call.number;
    for (size_t i = 0; i < G_N_ELEMENTS(call.arguments); i++)
        thread->words[editing->argument_words[i]] = call.arguments[i];
    return inject_resume_at(thread, stub, call.entry);
}

int64_t inject_call(struct stopper *thread, uint64_t stub, struct injected_call call)
{
    return prepare_call(thread, stub, call) ? finish_call(thread, NULL) : -ESRCH;
}

void inject_run_to_end(struct stopper *thread)
{
    for (int stop = 0; stop != ENDED;)
        stop = run_to_stop(thread->tid, PTRACE_CONT, stop);
    waitpid(thread->tid, NULL, __WALL);
}

static bool set_mask(pid_t tid, uint64_t mask)
{
    return ptrace(PTRACE_SETSIGMASK, tid, (void *)sizeof mask, &mask) == 0;
}

/*
 * A kill may come between any two steps. So the thread is bound for the code that restores its mask
 * before that changes, and the mask is full before the child can inherit it.
 */
static int64_t call_clone(struct stopper *caller, uint64_t stub, pid_t *child)
{
    pid_t tid = caller->tid;
    if (!inject_resume_at(caller, stub, stub_restore) || !set_mask(tid, UINT64_MAX) ||
        ptrace(PTRACE_SETOPTIONS, tid, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE) != 0 ||
        !prepare_call(caller, stub, (struct injected_call){stub_clone, SYS_clone, {THREAD_FLAGS}}))
        return -ESRCH;
    int64_t result = finish_call(caller, child);
    /* Only from an ordinary stop does the kernel take up a call that our first stop broke off. */
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    run_to_stop(tid, PTRACE_CONT, 0);
    ptrace(PTRACE_SETOPTIONS, tid, NULL, PTRACE_O_TRACESYSGOOD);
    return result == -ERESTARTNOINTR ? -EINTR : result;
}

/* `caller` is a copy of the parent that has the frame at its stack pointer. */
static int64_t borrow(const struct stopper *parent, struct stopper *caller, uint64_t stub,
                      uint64_t mask, pid_t *child)
{
    int regset = arch_editing(arch_host())->clobbered_regset;
    g_autofree void *clobbered = g_malloc(LARGEST_REGSET);
    struct iovec extent = {clobbered, LARGEST_REGSET};
    bool has_regset = regset && ptrace(PTRACE_GETREGSET, parent->tid, regset, &extent) == 0;
    int64_t result = call_clone(caller, stub, child);
    if (has_regset)
        ptrace(PTRACE_SETREGSET, parent->tid, regset, &extent);
    set_mask(parent->tid, mask);
    stopper_write_registers(parent);
    return result;
}

int inject_thread(const struct freeze *freeze, uint64_t stub, struct stopper *parent,
                  struct stopper *child)
{
    const struct arch_editing *editing = arch_editing(arch_host());
    g_autoptr(GByteArray) frame = g_byte_array_new();
    struct stopper caller = *parent;
    uint64_t mask;
    if (ptrace(PTRACE_GETSIGMASK, parent->tid, (void *)sizeof mask, &mask) != 0 ||
        !editing->save_state(parent->tid, caller.words, mask, frame))
        return -EINTR;
    /* A coroutine's stack may be too small even for a signal, so what lies there is put back. */
    uint64_t place = caller.words[editing->stack_word];
    g_autofree uint8_t *covered = g_malloc(frame->len);
    if (!target_read(freeze->target, place, covered, frame->len) ||
        !freeze_write(freeze, place, frame->data, frame->len))
        return -EINTR;
    *child = (struct stopper){0};
    int64_t result = borrow(parent, &caller, stub, mask, &child->tid);
    freeze_write(freeze, place, covered, frame->len);
    if (!child->tid)
        return result < 0 ? result : -ESRCH;
    await_stop(child->tid);
    stopper_read_registers(child);
    return 0;
}
