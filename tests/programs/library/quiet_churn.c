/*
 * After a warm-up, replaces a million functions at ever new addresses with system calls forbidden.
 * So the library neither calls the kernel nor asks it for more memory.
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "thunk.h"

enum {
    LIVE = 1000
};

static void churn(jitscope_code **handles, uintptr_t from, uintptr_t to)
{
    for (uintptr_t i = from; i < to; i++) {
        if (handles[i % LIVE])
            REQUIRE(jitscope_unregister(handles[i % LIVE]) == 0);
        handles[i % LIVE] = thunk_register("churn", (void *)(i * 256), NULL);
    }
}

/* Reading the clock is a system call on machines whose clock the vDSO cannot read. */
static void forbid_system_calls(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

int main(void)
{
    jitscope_code *handles[LIVE] = {0};
    churn(handles, 1, 20000);
    forbid_system_calls();
    churn(handles, 20000, 1000000);
    jitscope_region_begin();
    jitscope_region_end();
    return syscall(SYS_exit_group, 0);
}
