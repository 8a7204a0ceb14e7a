/* Frames that are hard to step over, one kind after another. */
#include <alloca.h>
#include <signal.h>
#include <string.h>

#include "burn.h"

enum {
    PHASE = 150
};

#define REPEAT(times) \
    for (double end = cpu_milliseconds() + PHASE; cpu_milliseconds() < end;) \
        for (int i = 0; i < (times); i++)

KEPT static void handler(int number)
{
    (void)number;
    burn(PHASE);
}

KEPT static void raises_signal(void)
{
    signal(SIGUSR1, handler);
    raise(SIGUSR1);
}

KEPT static void reads_clock(void)
{
    struct timespec now;
    REPEAT(10000)
    clock_gettime(CLOCK_MONOTONIC, &now);
}

/*
 * A processor that retires the stub's one jump together with the call takes no sample there. With
 * this many paddings, some group ends between the two.
 */
#define MEASURE(text, padding) \
    __asm__ volatile(".rept " #padding "\nnop\n.endr" : "+r"(text)); \
    __asm__ volatile("" : : "r"(strlen(text)))

KEPT static void calls_through_plt(const char *text)
{
    REPEAT(10000)
    {
        MEASURE(text, 0);
        MEASURE(text, 1);
        MEASURE(text, 2);
        MEASURE(text, 3);
        MEASURE(text, 4);
        MEASURE(text, 5);
        MEASURE(text, 6);
        MEASURE(text, 7);
    }
}

KEPT static long leaf(long value)
{
    __asm__ volatile(""); /* or Clang drops the calls */
    return value + 1;
}

/* It is nearly all prologue and epilogue. */
KEPT static long tiny(long a, long b, long c)
{
    return leaf(a) + leaf(b) + leaf(c);
}

KEPT static void calls_tiny(void)
{
    REPEAT(100000)
    tiny(i, 2, 3);
}

KEPT static void realigns(int size)
{
    _Alignas(64) char aligned[64];
    char *varying = alloca(size);
    __asm__ volatile("" : : "r"(aligned), "r"(varying) : "memory");
    tiny(1, 2, 3);
}

KEPT static void calls_realigning(void)
{
    REPEAT(100000)
    realigns(i % 256 + 1);
}

int main(int argc, char **argv)
{
    raises_signal();
    reads_clock();
    calls_through_plt(argv[argc - 1] + strlen(argv[argc - 1]));
    calls_tiny();
    calls_realigning();
    return 0;
}
