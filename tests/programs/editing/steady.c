/*
 * Calls `outer` without end, and is nearly always between its two constants, with many registers in
 * use. Each line of input gets what `outer` now gives, and how many calls gave anything unexpected.
 *
 * Arguments: how many further threads do the same, and "private" to close its /proc to itself.
 */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile unsigned long seed = 3;
static unsigned long expected;
static atomic_uint wrong;

__attribute__((noinline)) static unsigned long stir(void)
{
    unsigned long a = seed, b = seed, c = seed, d = seed, e = seed, f = seed, g = seed, h = seed,
                  i = seed, j = seed, k = seed;
    double x = seed, y = seed;
    for (int round = 0; round < 2000; round++) {
        a += k ^ round, b ^= a, c += b, d ^= c, e += d, f ^= e, g += f, h ^= g, i += h, j ^= i;
        k += j + (a < b);
        x += y / 1024, y -= x / 1024;
    }
    return a + b + c + d + e + f + g + h + i + j + k + (long)(x * 1e9) + (long)(y * 1e9);
}

__attribute__((weak)) unsigned inner(unsigned x)
{
    wrong += stir() != expected;
    return x;
}

#ifdef __x86_64__
#define NOPS_BEFORE 4080
#else
#define NOPS_BEFORE 1016
#endif

/* The edit doubles both constants. The nops put them in different pages. */
__attribute__((weak, aligned(4096), patchable_function_entry(NOPS_BEFORE, NOPS_BEFORE))) unsigned
outer(unsigned x)
{
    x = inner(x + 0x111);
    __asm__ volatile(".rept 16\nnop\n.endr" : "+r"(x));
    return x + 0x300;
}

static unsigned call(void)
{
    unsigned result = outer(0);
    wrong += result != 0x411 && result != 0x822;
    return result;
}

static void *call_for_ever(void *unused)
{
    for (;;)
        call();
    return unused;
}

int main(int argc, char **argv)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    prctl(PR_SET_DUMPABLE, argc < 3);
    expected = stir();
    pthread_t thread;
    for (int count = atoi(argv[1]); count > 0; count--)
        pthread_create(&thread, NULL, call_for_ever, NULL);
    dprintf(1, "ready\n");
    for (char line[16];;) {
        for (int count = 0; count < 50; count++)
            call();
        if (poll(&(struct pollfd){0, POLLIN, 0}, 1, 0) == 0)
            continue;
        if (read(0, line, sizeof line) <= 0)
            return 0;
        unsigned result = call();
        dprintf(1, "%#x %u\n", result, wrong);
    }
}
