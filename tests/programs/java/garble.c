/* Preloaded into jitscope, it spoils some of what is read from other processes. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    ONE_READ_IN = 8
};

ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                         const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    static __thread unsigned seed;
    static __thread bool has_met_program; /* so the VM's tables have been read */
    ssize_t got = syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags);
    unsigned char *bytes = lvec[0].iov_base;
    if (got > 0 && !has_met_program) {
        has_met_program = memmem(bytes, got, "Known.java", strlen("Known.java"));
        return got;
    }
    if (got <= 0 || rand_r(&seed) % ONE_READ_IN)
        return got;
    for (ssize_t left = got / 16 + 1; left > 0; left--)
        bytes[rand_r(&seed) % got] = rand_r(&seed);
    return got;
}
