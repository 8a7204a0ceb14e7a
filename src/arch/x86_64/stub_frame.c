/* What stub.S pops. */
#include <sys/types.h>

#include "arch/editing.h"

/* Places in the kernel's struct user_regs_struct. */
enum {
    R11 = 6,
    R10,
    R9,
    R8,
    RAX,
    RCX,
    RDX,
    RSI,
    RDI,
    CALL_NUMBER,
    RIP,
    FLAGS = 18,
    RSP,
};

enum {
    RED_ZONE = 128,
    SYSCALL_SIZE = 2,
    CALL_RESTART_SYSCALL = 219,
};

/* The results by which the kernel tells itself to restart a call. */
enum {
    ERESTARTSYS = 512,
    ERESTARTNOINTR = 513,
    ERESTARTNOHAND = 514,
    ERESTART_RESTARTBLOCK = 516,
};

/* Does what the kernel would when the thread went on. */
static void rewind_broken_call(uint64_t *words)
{
    uint64_t cause = -words[RAX];
    bool is_repeated = cause == ERESTARTSYS || cause == ERESTARTNOINTR || cause == ERESTARTNOHAND;
    if ((int64_t)words[CALL_NUMBER] >= 0 && (is_repeated || cause == ERESTART_RESTARTBLOCK)) {
        words[RAX] = is_repeated ? words[CALL_NUMBER] : CALL_RESTART_SYSCALL;
        words[RIP] -= SYSCALL_SIZE;
    }
    words[CALL_NUMBER] = -1;
}

bool x86_64_save_state(G_GNUC_UNUSED pid_t tid, uint64_t *words, uint64_t mask, GByteArray *frame)
{
    rewind_broken_call(words);
    const uint64_t saved[] = {mask,       words[RAX], words[RCX],   words[RDX],
                              words[RSI], words[RDI], words[R8],    words[R9],
                              words[R10], words[R11], words[FLAGS], words[RIP]};
    g_byte_array_append(frame, (const uint8_t *)saved, sizeof saved);
    words[RSP] -= RED_ZONE + sizeof saved;
    return true;
}
