/* Measuring interruptions: while a thread only reads the clock, any gap between readings is one. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

#include "burn.h"

enum {
    SHORTEST_GAP = 1500, /* nanoseconds */
    MAX_GAPS = 1 << 20
};

static uint32_t gaps[MAX_GAPS];
static atomic_size_t gap_count;

INLINED uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

INLINED void collect_gaps(uint64_t nanoseconds)
{
    for (uint64_t last = now(), end = last + nanoseconds; last < end;) {
        uint64_t time = now();
        if (time - last > SHORTEST_GAP)
            gaps[gap_count++ % MAX_GAPS] = time - last;
        last = time;
    }
}

static inline int compare_gaps(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* In microseconds. */
static inline double median_gap(void)
{
    size_t count = gap_count < MAX_GAPS ? gap_count : MAX_GAPS;
    qsort(gaps, count, sizeof *gaps, compare_gaps);
    uint32_t median = gaps[count / 2];
    return median / 1e3;
}
