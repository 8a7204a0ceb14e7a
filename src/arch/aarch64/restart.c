/*
 * Makes a system call that a stop has failed with EINTR run again.
 *
 * By the stop, the result has replaced the first argument, and the kernel has forgotten that it was
 * in a call. It still holds the argument, which /proc shows once we give the call's number back,
 * though some kernels overwrite it with the result at that moment, and then the EINTR stays.
 * But a thread that returns from a signal handler to a call which that signal has rightly failed
 * looks just the same. So a process with such handlers keeps its EINTR.
 */
#include <elf.h>
#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/encoding.h"

enum {
    CALL_NUMBER_REGISTER = 8,
    CALL_CLOSE = 57, /* it has closed the file even so */
    NO_CALL = -1,
    LIBC_SIGNAL = 32, /* and the next, which the C library keeps for itself */
};

/* The hexadecimal number after the first `label` in a file of the thread's. */
static bool read_number(pid_t tid, const char *file, const char *label, uint64_t *number)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, file), *text = NULL;
    const char *place = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    if (place)
        *number = g_ascii_strtoull(place + strlen(label), NULL, 16);
    return place;
}

static bool may_have_handled_signal(pid_t tid)
{
    static const int break_no_call[] = {SIGILL,  SIGTRAP, SIGBUS,      SIGFPE,
                                        SIGSEGV, SIGSYS,  LIBC_SIGNAL, LIBC_SIGNAL + 1};
    uint64_t caught = UINT64_MAX;
    read_number(tid, "status", "\nSigCgt:", &caught);
    for (size_t i = 0; i < G_N_ELEMENTS(break_no_call); i++)
        caught &= ~(UINT64_C(1) << (break_no_call[i] - 1));
    return caught;
}

static bool set_call(pid_t tid, int number)
{
    struct iovec place = {&number, sizeof number};
    return ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &place) == 0;
}

bool aarch64_restart_broken_call(pid_t tid, uint64_t *words)
{
    uint64_t call = words[CALL_NUMBER_REGISTER], start = words[AARCH64_PC] - A64_SIZE, argument;
    if ((int64_t)words[0] != -EINTR || call == CALL_CLOSE || call > INT16_MAX ||
        (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, start, NULL) != A64_SVC ||
        may_have_handled_signal(tid) || !set_call(tid, (int)call))
        return false;
    bool is_known = read_number(tid, "syscall", " 0x", &argument) && argument != words[0];
    set_call(tid, NO_CALL);
    if (is_known) {
        words[0] = argument;
        words[AARCH64_PC] = start;
    }
    return is_known;
}
