/* Counts with AArch64's load-exclusive and store-exclusive, which a probe between them may fail. */
#include <stdio.h>

static long total;

/* Adds 1 unless the total has reached the limit, so a block begins between the two. */
__attribute__((noinline)) void add_up_to(long limit)
{
    __asm__ volatile("1: ldxr x9, %0; cmp x9, %1; b.ge 2f\n"
                     "add x9, x9, #1; stxr w10, x9, %0; cbnz w10, 1b; 2:"
                     : "+Q"(total)
                     : "r"(limit)
                     : "x9", "x10", "cc");
}

int main(void)
{
    for (int i = 0; i < 1000; i++)
        add_up_to(700);
    printf("%ld\n", total);
    return 0;
}
