/* A hot function that uses a variable, two constants and two functions that never run. */
#include <stdio.h>
#include <time.h>

volatile double total;

__attribute__((noinline)) void never_sampled(void)
{
    total = 0;
}

__attribute__((noinline)) void weigh(int count)
{
    for (int i = 0; i < count; i++) {
        total += 0.7251;
        if (total < 0) {
            puts("a \"string\"\n");
            never_sampled();
        }
    }
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 20)
        weigh(100000);
    return 0;
}
