/* Has a static function of the same name as one in second.c, and a function with a cold part. */
#include "burn.h"

void second(void);

KEPT static void helper(void)
{
    burn(40);
}

__attribute__((cold, noinline)) static void complain(void)
{
    __asm__ volatile("");
}

KEPT static void split(int is_rare)
{
    burn(30);
    if (is_rare) {
        complain();
        burn(30);
        complain();
    }
}

int main(int argc, char **argv)
{
    helper();
    second();
    split(argc > 0 && argv);
    return 0;
}
