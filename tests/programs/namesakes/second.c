#include "burn.h"

void second(void);

KEPT static void helper(void)
{
    burn(120);
}

KEPT void second(void)
{
    helper();
}
