/* Calls, for ever, a function whose time is that of 40 steps which each wait for the last. */
#include <stdio.h>

#define STEP(x) ((x) = (x) * (x) ^ 0x1235)
#define FIVE(x) STEP(x), STEP(x), STEP(x), STEP(x), STEP(x)

volatile unsigned sink;

__attribute__((noinline)) unsigned chain(unsigned x)
{
    FIVE(x), FIVE(x), FIVE(x), FIVE(x), FIVE(x), FIVE(x), FIVE(x), FIVE(x);
    return x;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    for (unsigned x = sink;; sink = x)
        x = chain(x);
}
