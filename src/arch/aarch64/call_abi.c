/*
 * By a stop, the result has replaced the first argument, and the kernel has forgotten that it was
 * in a call. It still holds the first argument of the thread's last call. But that call may be the
 * return from a signal handler to one that the signal has rightly failed: the registers are then
 * just the same, and the argument is whatever the handler left in x0.
 */
#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>

#include "arch/aarch64/aarch64.h"
#include "arch/aarch64/encoding.h"
#include "target/status.h"
#include "target/stop/call_stub.h"
#include "target/target.h"

enum {
    CALL_NUMBER_REGISTER = 8,
    WORD_PSTATE = 33,
    WORD_COUNT = 34,
    LIBC_SIGNAL = 32,                /* and the next, which the C library keeps for itself */
    LARGEST_SIGNAL_FRAME = 80 << 10, /* with the largest matrix of SME */
    SMALLEST_PAGE = 4096,
};

enum {
    CALL_IO_GETEVENTS = 4,
    CALL_EPOLL_PWAIT = 22,
    CALL_SIGTIMEDWAIT = 137,
    CALL_IO_URING_ENTER = 426,
    CALL_EPOLL_PWAIT2 = 441,
};

static bool is_call_at(pid_t tid, uint64_t address)
{
    return (uint32_t)ptrace(PTRACE_PEEKTEXT, tid, address, NULL) == A64_SVC;
}

/* Where the kernel restarts a call, it has put the pc and the first argument back already. */
static bool read_exit(pid_t tid, const uint64_t *words, struct call_exit *exit)
{
    *exit = (struct call_exit){{.number = (int32_t)words[CALL_NUMBER_REGISTER]},
                               words[0],
                               words[AARCH64_PC],
                               words[AARCH64_SP],
                               words[WORD_PSTATE]};
    memcpy(exit->call.arguments, words, sizeof exit->call.arguments);
    if (is_call_at(tid, exit->pc - A64_SIZE))
        return true;
    exit->result = CALL_RESTARTS;
    exit->pc += A64_SIZE;
    return is_call_at(tid, exit->pc - A64_SIZE);
}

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

static bool is_link_to(pid_t tid, uint64_t fd, const char *name)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%" G_GUINT64_FORMAT, tid, fd);
    g_autofree char *file = g_file_read_link(path, NULL);
    return g_strcmp0(file, name) == 0;
}

/* A program blocks the signals that it waits for. */
static bool is_blocked_set(pid_t tid, uint64_t address)
{
    uint64_t set, mask;
    return target_read(&(struct target){.pid = tid}, address, &set, sizeof set) &&
           ptrace(PTRACE_GETSIGMASK, tid, (void *)sizeof mask, &mask) == 0 && set &&
           !(set & ~mask & ~STATUS_SIGNAL(SIGKILL) & ~STATUS_SIGNAL(SIGSTOP));
}

/* The context is the address of its ring, whose header has a magic number. */
static bool is_aio_context(pid_t tid, uint64_t address)
{
    const uint32_t ring_magic = 0xa10a10a1;
    uint32_t header[5];
    return target_read(&(struct target){.pid = tid}, address, header, sizeof header) &&
           header[4] == ring_magic;
}

/* Whether the first argument is of the rare kind that this call waits on. */
static bool fits_call(pid_t tid, const struct call_exit *exit)
{
    uint64_t argument = exit->call.arguments[0];
    switch (exit->call.number) {
    case CALL_EPOLL_PWAIT:
    case CALL_EPOLL_PWAIT2:
        return is_link_to(tid, argument, "anon_inode:[eventpoll]");
    case CALL_IO_URING_ENTER:
        return is_link_to(tid, argument, "anon_inode:[io_uring]");
    case CALL_SIGTIMEDWAIT:
        return is_blocked_set(tid, argument);
    case CALL_IO_GETEVENTS:
        return is_aio_context(tid, argument);
    default:
        return false;
    }
}

/* A handler on a stack of its own leaves no frame that we can find, so its argument must tell. */
static bool may_follow_handler(pid_t tid, const uint64_t *words, const struct call_exit *exit,
                               bool is_argument_known)
{
    return has_signal_frame(tid, words) ||
           (!is_argument_known && has_handlers(tid) && !fits_call(tid, exit));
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

static void write_exit(pid_t tid, uint64_t *words, const struct call_exit *exit)
{
    memcpy(words, exit->call.arguments, sizeof exit->call.arguments);
    words[CALL_NUMBER_REGISTER] = exit->call.number;
    words[AARCH64_SP] = exit->sp;
    words[AARCH64_PC] = exit->pc;
    if (exit->result == CALL_RESTARTS) {
        words[AARCH64_PC] -= A64_SIZE;
        restore_signal_mask(tid);
    } else {
        words[0] = exit->result;
    }
}

/* A system call changes no register but x0, so each caller needs a stub that branches to it. */
static bool encode_stub(uint8_t *code, uint64_t address, uint64_t pc)
{
    static const uint32_t stub[] = {
        0x910183ff, /* next: add sp, sp, sizeof step */
        0xf94003e8, /* ldr x8, [number] */
        0xf94007e0, /* ldr x0, [arguments] */
        0xf9400be1, /* ldr x1 */
        0xf9400fe2, /* ldr x2 */
        0xf94013e3, /* ldr x3 */
        0xf94017e4, /* ldr x4 */
        0xf9401be5, /* ldr x5 */
        A64_NOP,    /* for STUB_CALL_END */
        A64_SVC,    /* svc 0 */
        0xa9438be1, /* ldp x1, x2, [expected, done] */
        0xca000021, /* eor x1, x1, x0 */
        0xb4fffe81, /* cbz x1, next */
        0xb4000060, /* cbz x0, fall_back */
        0xb6f80080, /* tbz x0, 63, sum */
        0xb4000082, /* cbz x2, leave */
        0xf94027e0, /* fall_back: ldr x0, [fallback] */
        0x14000002, /* b leave */
        0x8b020000, /* sum: add x0, x0, x2 */
        0xf9402be1, /* leave: ldr x1, [origin] */
        0x9100003f, /* mov sp, x1 */
        0xa9410be1, /* ldp x1, x2, [arguments] */
        0xa94213e3, /* ldp x3, x4 */
        0xf9401be5, /* ldr x5 */
        0xf94023e8, /* ldr x8, [number] */
        0x910343ff, /* add sp, sp, past the red zone */
    };
    G_STATIC_ASSERT(sizeof stub + A64_SIZE <= STUB_CODE_SIZE);
    int64_t distance = (int64_t)(pc - address - sizeof stub) / A64_SIZE;
    uint32_t branch = 0x14000000 | (distance & 0x3ffffff);
    memcpy(mempcpy(code, stub, sizeof stub), &branch, sizeof branch);
    return a64_signed_bits(branch, 0, 26) == distance;
}

/* The result of the last execve may yet replace x0. */
static uint64_t prepare_exec(uint64_t *words, const uint64_t arguments[3])
{
    const uint64_t execve_number = 221;
    words[3] = arguments[0];
    words[1] = arguments[1];
    words[2] = arguments[2];
    words[CALL_NUMBER_REGISTER] = execve_number;
    return (uint64_t)A64_SVC << 32 | 0xaa0303e0; /* mov x0, x3; svc #0 */
}

const struct call_abi aarch64_call_abi = {
    .pc_word = AARCH64_SP + 1,
    .sp_word = AARCH64_SP,
    .zeroed_words = AARCH64_SP,
    .prepare_exec = prepare_exec,
    .words_size = WORD_COUNT * sizeof(uint64_t),
    .read_exit = read_exit,
    .write_exit = write_exit,
    .read_first_argument = read_first_argument,
    .may_follow_handler = may_follow_handler,
    .encode_stub = encode_stub,
};
