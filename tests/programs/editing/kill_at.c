/* Preloaded into jitscope, it kills that at step KILL_AT of what it does to another process. */
#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

static void step(void)
{
    static int steps;
    if (++steps == atoi(getenv("KILL_AT") ?: "0"))
        raise(SIGKILL);
}

long ptrace(enum __ptrace_request request, ...)
{
    va_list list;
    va_start(list, request);
    pid_t tid = va_arg(list, pid_t);
    void *address = va_arg(list, void *), *data = va_arg(list, void *);
    va_end(list);
    int resumes = request == PTRACE_SYSCALL || request == PTRACE_CONT;
    if (resumes || request == PTRACE_SETREGSET || request == PTRACE_SETSIGMASK)
        step();
    long (*next)(enum __ptrace_request, ...) = dlsym(RTLD_NEXT, "ptrace");
    long result = next(request, tid, address, data);
    if (resumes)
        step();
    return result;
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    step();
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}
