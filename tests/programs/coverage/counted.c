/* A function with known counts, as native code or under lli. It answers each line with one. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

enum {
    CALLS = 1000,
    PASSES = 30,
    MOST_THREADS = 300
};

static pthread_barrier_t together;
volatile unsigned sink, wrong, passes_to_make = PASSES;

APART unsigned rare(unsigned x)
{
    sink = x;
    return x * 7;
}

APART unsigned sift(unsigned passes)
{
    unsigned sum = 0;
#pragma GCC unroll 1
    for (unsigned i = 0; i < passes; i++) {
        if (i % 10 == 0)
            sum += rare(i); /* one pass in ten */
        sum = sum * 31 + i; /* every pass */
    }
    return sum;
}

/* It stays in a loop without calls for ever, and checks its own registers. */
APART void spin(void)
{
    for (unsigned i = 0, twice = 0;; i++, twice += 2) {
        __asm__ volatile("" : "+r"(i), "+r"(twice));
        if (twice != 2 * i)
            wrong = wrong + 1;
        sink = i ^ 0x2222;
    }
}

static void *work(void *expected)
{
    pthread_barrier_wait(&together);
    for (int i = 0; i < CALLS; i++)
        if (sift(passes_to_make) != *(unsigned *)expected)
            wrong = wrong + 1;
    pthread_barrier_wait(&together);
    return NULL;
}

static void *run_spin(void *unused)
{
    spin();
    return unused;
}

static void run_threads(int count)
{
    unsigned expected = 0;
    for (unsigned i = 0; i < PASSES; i++)
        expected = (expected + (i % 10 ? 0 : i * 7)) * 31 + i;
    pthread_t threads[MOST_THREADS];
    pthread_barrier_init(&together, NULL, count);
    for (int i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, &expected);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

int main(void)
{
    puts("ready");
    for (char line[16]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin);) {
        pthread_t thread;
        int count = (int)strtol(line, NULL, 10);
        if (strcmp(line, "spin\n") == 0)
            pthread_create(&thread, NULL, run_spin, NULL);
        else if (count > 0 && count <= MOST_THREADS)
            run_threads(count);
        printf("%u\n", wrong);
    }
}
