/* usage: shares MILLISECONDS. Spends 60%, 30% and 10% of that time in three functions. */
#include <stdio.h>
#include <stdlib.h>

#include "burn.h"

KEPT static void sixty(void)
{
    burn_steps(6000000);
}

INLINED void inlined_thirty(void)
{
    burn_steps(3000000);
}

KEPT static void thirty(void)
{
    inlined_thirty();
}

KEPT static void ten(void)
{
    burn_steps(1000000);
}

int main(int argc, char **argv)
{
    puts("ready");
    fflush(stdout);
    for (double end = argc > 1 ? atof(argv[1]) : 1000; cpu_milliseconds() < end;) {
        sixty();
        thirty();
        ten();
    }
    printf("%f\n", cpu_milliseconds());
    return 0;
}
