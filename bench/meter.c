/*
 * usage: meter DEPTH MILLISECONDS
 *
 * Spins under DEPTH calls, reading the clock. Any gap between two readings is an interruption.
 * It prints how many there were, the median one in microseconds, and its own CPU seconds.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

enum {
    SHORTEST_GAP = 1500, /* nanoseconds */
    MAX_GAPS = 1 << 20
};

static uint32_t gaps[MAX_GAPS];
static size_t count;

INLINED uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

KEPT static void descend(int depth, uint64_t duration)
{
    if (depth > 1) {
        descend(depth - 1, duration);
        return;
    }
    for (uint64_t last = now(), end = last + duration; last < end && count < MAX_GAPS;) {
        uint64_t time = now();
        if (time - last > SHORTEST_GAP)
            gaps[count++] = time - last;
        last = time;
    }
}

static int compare(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    descend(atoi(argv[1]), atol(argv[2]) * UINT64_C(1000000));
    qsort(gaps, count, sizeof *gaps, compare);
    uint32_t median = gaps[count / 2];
    printf("%zu %f %f\n", count, median / 1e3, cpu_milliseconds() / 1e3);
    return 0;
}
