/* Spends its time in one loop, which holds a constant that no other code has. */
#include <stdio.h>
#include <time.h>

static inline unsigned mix(unsigned value)
{
    return (value ^ value >> 7) * 0x5bd1e995; /* hot */
}

__attribute__((noinline)) unsigned churn(unsigned value, unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++) /* hot */
        value = mix(value) + i;           /* hot */
    return value;
}

int main(void)
{
    unsigned value = 1;
    for (clock_t start = clock(); (double)(clock() - start) / CLOCKS_PER_SEC < 0.375;)
        value = churn(value, 1000000 + value % 2);
    printf("churned to %u\n", value);
    return 0;
}
