/*
 * A meter to preload into a real program. Now and then a signal makes a running thread spin on top
 * of whatever stack it has. At exit the median interruption, in microseconds, goes to the file
 * "gap".
 */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#include "gaps.h"

enum {
    RED_ZONE = 128,
    STACK_SIZE = 32768
};

static void spin(void)
{
    collect_gaps(1000000);
}

/* The signal's own frame, of some KiB, is kept on another stack, so that no sample copies it. */
static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    ucontext_t *interrupted = context, handler, spinner;
    if (!interrupted->uc_stack.ss_size) {
        void *stack =
            mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        interrupted->uc_stack = (stack_t){stack, .ss_size = STACK_SIZE}; /* set on return */
        return;
    }
#ifdef __aarch64__
    char *top = (char *)interrupted->uc_mcontext.sp - RED_ZONE;
#else
    char *top = (char *)interrupted->uc_mcontext.gregs[REG_RSP] - RED_ZONE;
#endif
    getcontext(&spinner);
    spinner.uc_stack = (stack_t){top - STACK_SIZE, .ss_size = STACK_SIZE};
    spinner.uc_link = &handler;
    makecontext(&spinner, spin, 0);
    swapcontext(&handler, &spinner);
}

__attribute__((constructor)) static void start(void)
{
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    sigaction(SIGPROF, &action, NULL);
    const struct timeval interval = {.tv_usec = 10000};
    setitimer(ITIMER_PROF, &(struct itimerval){interval, interval}, NULL);
}

__attribute__((destructor)) static void stop(void)
{
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    FILE *file = fopen("gap", "w");
    if (file) {
        fprintf(file, "%f\n", median_gap());
        fclose(file);
    }
}
