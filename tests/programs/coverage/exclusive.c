/* Counts with AArch64's load-exclusive and store-exclusive, which a probe between them may fail. */
#include <stdio.h>

static long total;

/* Adds 1 unless the total has reached the limit, so a block begins between the two. */
__attribute__((noinline)) void add_up_to(long limit)
{
    long value, failed;
    __asm__ volatile("1: ldxr %0, [%2]; cmp %0, %3; b.ge 2f\n"
                     "add %0, %0, #1; stxr %w1, %0, [%2]; cbnz %w1, 1b; 2:"
                     : "=&r"(value), "=&r"(failed)
                     : "r"(&total), "r"(limit)
                     : "cc", "memory");
}

int main(void)
{
    for (int i = 0; i < 1000; i++)
        add_up_to(700);
    printf("%ld\n", total);
    return 0;
}
