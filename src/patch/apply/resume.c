#include "patch/apply/resume.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "arch/editing.h"
#include "base/clock.h"

#define FOR_EVER UINT64_MAX

/* Takes a thread from the entry of a system call to an ordinary stop. */
static void settle(struct stopper *thread)
{
    thread->signal = 0;
    stopper_note_call(thread);
    if (ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL) == 0 &&
        ptrace(PTRACE_CONT, thread->tid, NULL, NULL) == 0)
        stopper_await(thread, FOR_EVER);
}

bool resume_briefly(struct stopper *thread, uint64_t time)
{
    stopper_yield_to_handler(thread);
    /* With this option, a stop at a call is no SIGTRAP to the thread if we are killed. */
    if (ptrace(PTRACE_SETOPTIONS, thread->tid, NULL, PTRACE_O_TRACESYSGOOD) != 0 ||
        ptrace(PTRACE_SYSCALL, thread->tid, NULL, NULL) != 0)
        return false;
    enum stopper_result result = stopper_await(thread, time);
    if (result == STOPPER_LATE) {
        ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
        result = stopper_await(thread, FOR_EVER);
    }
    bool is_interrupted = result == STOPPER_DONE && !thread->signal;
    if (result == STOPPER_DONE && thread->signal == RESUME_CALL_STOP)
        settle(thread);
    return is_interrupted;
}

bool resume_is_in_call(const struct stopper *thread)
{
    const struct arch_editing *editing = arch_editing(arch_host());
    if (editing->broken_call_word >= 0)
        return (int64_t)thread->words[editing->broken_call_word] >= 0;
    uint64_t pc = thread->words[arch_host()->ptrace_program_counter];
    long code = ptrace(PTRACE_PEEKTEXT, thread->tid, pc, NULL);
    struct instruction next;
    return arch_host()->instruction_set->decode((const uint8_t *)&code, sizeof code, pc, &next) &&
           next.flags & INSTRUCTION_SYSTEM_CALL;
}

/*
 * AArch64 shows a broken sleep as a call that is yet to be made, and changes it to restart_syscall,
 * which keeps the deadline, only as the thread goes on.
 */
bool resume_prepare_for_loan(struct stopper *thread)
{
    const struct arch_editing *editing = arch_editing(arch_host());
    uint64_t number = thread->words[editing->call_number_word];
    if (editing->broken_call_word < 0 && resume_is_in_call(thread) &&
        (number == SYS_nanosleep || number == SYS_clock_nanosleep || number == SYS_futex))
        resume_briefly(thread, SECOND);
    return !thread->signal;
}
