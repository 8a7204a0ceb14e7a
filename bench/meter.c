/*
 * usage: meter DEPTH MILLISECONDS
 *
 * Spins under DEPTH calls. It prints how many interruptions there were, the median one in
 * microseconds, its own CPU seconds, and the microseconds of all interruptions.
 */
#include <stdio.h>

#include "gaps.h"

KEPT static void descend(int depth, uint64_t duration)
{
    if (depth > 1)
        descend(depth - 1, duration);
    else
        collect_gaps(duration);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    descend(atoi(argv[1]), atol(argv[2]) * UINT64_C(1000000));
    double total = 0;
    for (size_t i = 0; i < gap_count && i < MAX_GAPS; i++)
        total += gaps[i] / 1e3;
    printf("%zu %f %f %f\n", (size_t)gap_count, median_gap(), cpu_milliseconds() / 1e3, total);
    return 0;
}
