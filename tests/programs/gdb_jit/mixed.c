/*
 * For lli. Of its CPU time, `arithmetic` takes 60%, nearly all in the inlined `scramble`, and
 * `sorting` 40%, where generated code calls libc, which calls generated code.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    COUNT = 250
};

uint64_t seed = 1;

static inline uint64_t scramble(uint64_t value)
{
    for (int i = 0; i < 1000; i++)
        value = (value ^ value >> 29 ^ value << 7) * 0x9e3779b97f4a7c15; /* the hot line */
    return value;
}

__attribute__((noinline)) void arithmetic(void)
{
    for (int i = 0; i < 50; i++)
        seed = scramble(seed + i);
}

static int compare(const void *a, const void *b)
{
    return *(const short *)a - *(const short *)b;
}

__attribute__((noinline)) void sorting(void)
{
    short numbers[COUNT];
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < COUNT; i++)
            numbers[i] = (short)((seed = seed * 6364136223846793005 + 1) >> 48);
        qsort(numbers, COUNT, sizeof *numbers, compare);
    }
}

int main(int argc, char **argv)
{
    double ticks = strtod(argv[argc - 1], NULL) * CLOCKS_PER_SEC;
    puts("ready");
    fflush(stdout);
    for (clock_t start = clock(); clock() - start < 0.6 * ticks;)
        arithmetic();
    for (clock_t start = clock(); clock() - start < 0.4 * ticks;)
        sorting();
    return 0;
}
