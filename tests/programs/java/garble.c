/* Preloaded into jitscope, it spoils some of what is read from other processes. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    SPARED_READS = 1500, /* enough to get through the VM's tables */
    ONE_READ_IN = 8
};

ssize_t process_vm_readv(pid_t pid, const struct iovec *lvec, unsigned long liovcnt,
                         const struct iovec *rvec, unsigned long riovcnt, unsigned long flags)
{
    static __thread unsigned reads, seed;
    ssize_t got = syscall(SYS_process_vm_readv, pid, lvec, liovcnt, rvec, riovcnt, flags);
    if (got <= 0 || ++reads < SPARED_READS || rand_r(&seed) % ONE_READ_IN)
        return got;
    unsigned char *bytes = lvec[0].iov_base;
    for (ssize_t left = got / 16 + 1; left > 0; left--)
        bytes[rand_r(&seed) % got] = rand_r(&seed);
    return got;
}
