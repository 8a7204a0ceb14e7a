/*
 * Makes a system call that a stop has failed with EINTR run again.
 *
 * By the stop, the result has replaced the first argument, and the kernel has forgotten that it was
 * in a call. It still holds the first argument of the thread's last call. But that call may be the
 * return from a signal handler to one that the signal has rightly failed: the registers are then
 * just the same, and the argument is whatever the handler left in x0.
 */
#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/encoding.h"
#include "target/status.h"
#include "target/target.h"

enum {
    CALL_NUMBER_REGISTER = 8,
    CALL_EPOLL_PWAIT = 22,
    CALL_CLOSE = 57, /* it has closed the file even so */
    CALL_IO_URING_ENTER = 426,
    CALL_EPOLL_PWAIT2 = 441,
    LIBC_SIGNAL = 32,                /* and the next, which the C library keeps for itself */
    LARGEST_SIGNAL_FRAME = 80 << 10, /* with the largest matrix of SME */
    SMALLEST_PAGE = 4096,
};

/*
 * The kernel shows a call's arguments only at some kinds of stop, and knows the kind by its
 * siginfo. /proc would need the call's number put back, which makes newer kernels overwrite the
 * argument.
 */
static bool read_first_argument(pid_t tid, uint64_t *argument)
{
    siginfo_t cause,
        disguise = {.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    struct __ptrace_syscall_info call = {0};
    if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &cause) != 0 ||
        ptrace(PTRACE_SETSIGINFO, tid, NULL, &disguise) != 0)
        return false;
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, (void *)sizeof call, &call);
    ptrace(PTRACE_SETSIGINFO, tid, NULL, &cause);
    *argument = call.seccomp.args[0];
    return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

/* A handler that has just returned has left these registers below the stack pointer. */
static bool has_signal_frame(pid_t tid, const uint64_t *words)
{
    g_autofree uint8_t *bytes = g_malloc(LARGEST_SIGNAL_FRAME);
    uint64_t address = words[AARCH64_SP];
    size_t unread = LARGEST_SIGNAL_FRAME;
    while (unread > 0) {
        size_t size = MIN(unread, (address - 1) % SMALLEST_PAGE + 1);
        if (!target_read(&(struct target){.pid = tid}, address - size, bytes + unread - size, size))
            break;
        address -= size;
        unread -= size;
    }
    return memmem(bytes + unread, LARGEST_SIGNAL_FRAME - unread, words,
                  (AARCH64_PC + 1) * sizeof *words);
}

static bool has_handlers(pid_t tid)
{
    static const int break_no_call[] = {SIGILL,  SIGTRAP, SIGBUS,      SIGFPE,
                                        SIGSEGV, SIGSYS,  LIBC_SIGNAL, LIBC_SIGNAL + 1};
    g_autofree char *status = status_read(tid);
    uint64_t caught = status ? status_signals(status, "SigCgt") : UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(break_no_call); i++)
        caught &= ~STATUS_SIGNAL(break_no_call[i]);
    return caught;
}

/* Whether the argument is a descriptor of the rare kind that this call waits on. */
static bool is_event_queue(pid_t tid, uint64_t call, uint64_t argument)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%" G_GUINT64_FORMAT, tid, argument);
    g_autofree char *file = g_file_read_link(path, NULL);
    if (call == CALL_EPOLL_PWAIT || call == CALL_EPOLL_PWAIT2)
        return g_strcmp0(file, "anon_inode:[eventpoll]") == 0;
    return call == CALL_IO_URING_ENTER && g_strcmp0(file, "anon_inode:[io_uring]") == 0;
}

/* A handler on a stack of its own leaves no frame that we can find, so its argument must tell. */
static bool may_come_from_handler(pid_t tid, const uint64_t *words, uint64_t argument)
{
    return has_signal_frame(tid, words) ||
           (has_handlers(tid) && !is_event_queue(tid, words[CALL_NUMBER_REGISTER], argument));
}

/*
 * A call such as epoll_pwait may have unblocked signals. One that was handled now would not end the
 * wait. The kernel gives us the mask from before the call, and setting that keeps them for it.
 */
static void restore_signal_mask(pid_t tid)
{
    uint64_t mask;
    if (ptrace(PTRACE_GETSIGMASK, tid, (void *)sizeof mask, &mask) == 0)
        ptrace(PTRACE_SETSIGMASK, tid, (void *)sizeof mask, &mask);
}

bool aarch64_restart_broken_call(pid_t tid, uint64_t *words, uint64_t waiting_sp)
{
    uint64_t start = words[AARCH64_PC] - A64_SIZE, argument;
    if ((int64_t)words[0] != -EINTR || words[CALL_NUMBER_REGISTER] == CALL_CLOSE ||
        (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, start, NULL) != A64_SVC ||
        !read_first_argument(tid, &argument) ||
        (waiting_sp != words[AARCH64_SP] && may_come_from_handler(tid, words, argument)))
        return false;
    restore_signal_mask(tid);
    words[0] = argument;
    words[AARCH64_PC] = start;
    return true;
}
