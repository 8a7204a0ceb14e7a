/* A library, or with -DPROGRAM its user, whose inner function is called -DNAME=... */
#include <stdio.h>

#include "burn.h"

KEPT void NAME(void);
KEPT void enter_library(void);

#ifndef PROGRAM
void enter_library(void)
{
    NAME();
}
#else
int main(void)
{
    puts("ready");
    fflush(stdout);
    for (;;) {
        NAME();
        enter_library();
    }
}
#endif

void NAME(void)
{
    burn(2);
}
