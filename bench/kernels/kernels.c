/* Answers a function's name with the nanoseconds that a fixed amount of its work took. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#define APART __attribute__((noinline))

enum {
    SIZE = 1 << 12
};

static unsigned data[SIZE], sorted[SIZE];
volatile unsigned sink, size = SIZE;

APART void sort(unsigned *values, unsigned count)
{
    for (unsigned gap = count / 2; gap > 0; gap /= 2) {
        for (unsigned i = gap; i < count; i++) {
            unsigned value = values[i], at = i;
            for (; at >= gap && values[at - gap] > value; at -= gap)
                values[at] = values[at - gap];
            values[at] = value;
        }
    }
}

APART unsigned search(const unsigned *values, unsigned count, unsigned wanted)
{
    unsigned low = 0;
    for (unsigned high = count; low < high;) {
        unsigned middle = (low + high) / 2;
        if (values[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

APART unsigned checksum(const unsigned *values, unsigned count)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < count; i++)
        sum = (sum ^ values[i]) * 16777619;
    return sum;
}

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int main(void)
{
    for (unsigned i = 0, x = 1; i < SIZE; i++)
        data[i] = sorted[i] = (x = x * 1103515245 + 12345) >> 1;
    sort(sorted, size);
    puts("ready");
    for (char line[16]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin);) {
        long start = now();
        for (int i = 0; line[1] == 'o' && i < 400; i++)
            sort(memcpy(sorted, data, sizeof data), size);
        for (int i = 0; line[1] == 'e' && i < 3000000; i++)
            sink = search(sorted, size, data[i % SIZE]);
        for (int i = 0; line[1] == 'h' && i < 30000; i++)
            sink = checksum(data, size);
        printf("%ld\n", now() - start);
    }
}
