/* Three functions of fixed cost. -DPLANTED adds a tenth, and an instruction, to the second. */
#include "burn.h"

#define BURN(milliseconds, instruction) \
    for (double end = cpu_milliseconds() + (milliseconds); cpu_milliseconds() < end;) \
        for (long i = 0; i < 200000; i++) \
    __asm__ volatile(instruction)

KEPT static void first(void)
{
    BURN(100, "");
}

KEPT static void second(void)
{
#ifdef PLANTED
    BURN(110, "nop");
#else
    BURN(100, "");
#endif
}

KEPT static void third(void)
{
    BURN(50, "");
}

int main(void)
{
    for (int round = 0; round < 8; round++) {
        first();
        second();
        third();
    }
    return 0;
}
