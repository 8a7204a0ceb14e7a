/* Spends half of its time in a function whose unwind entry has a rule for register 2^24. */
#include "burn.h"

KEPT static void damaged(void)
{
    __asm__ volatile(".cfi_undefined 0x1000000");
    burn_steps(2000000);
}

KEPT static void sound(void)
{
    burn_steps(2000000);
}

int main(void)
{
    while (cpu_milliseconds() < 200) {
        damaged();
        sound();
    }
    return 0;
}
