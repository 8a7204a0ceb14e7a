/* Using a known amount of CPU time, however busy the machine is. */
#pragma once

#include <time.h>

/* A function that keeps its name, its frame and its place in the stack. */
#if defined(__clang__)
#define KEPT __attribute__((noinline, disable_tail_calls))
#else
#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#define INLINED static inline __attribute__((always_inline))

INLINED double cpu_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

INLINED void burn_steps(long steps)
{
    unsigned long value = 1;
    /* A loop across two cache lines runs slower than its twins when the core is shared. */
    __asm__ volatile(".p2align 6");
    for (long i = 0; i < steps; i++) {
        value *= 0x5851f42d4c957f2d;
        __asm__ volatile("" : "+r"(value));
    }
}

/* Reading the clock is a system call, so it is done seldom. */
INLINED void burn(double milliseconds)
{
    for (double end = cpu_milliseconds() + milliseconds; cpu_milliseconds() < end;)
        burn_steps(200000);
}
