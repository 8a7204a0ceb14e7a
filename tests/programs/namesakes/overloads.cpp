// Functions that share a name. The arguments are milliseconds: for scale(int), for scale(double),
// and for each of the others.
#include <cstdlib>

#include "burn.h"

KEPT void scale(int milliseconds)
{
    burn(milliseconds);
}

KEPT void scale(double milliseconds)
{
    burn(milliseconds);
    __asm__ volatile("nop");
}

KEPT void scale(char *text)
{
    burn(atoi(text));
}

KEPT void scale(char **texts)
{
    burn(atoi(*texts));
}

// These two are inlined, and the first also has a copy of its own.
INLINED void blend(long milliseconds)
{
    burn(milliseconds);
}

INLINED void blend(const float &milliseconds)
{
    burn(milliseconds);
}

static void (*volatile blend_apart)(long) = blend;

KEPT void alone(int milliseconds)
{
    burn(milliseconds);
}

int main(int, char **argv)
{
    for (int round = 0; round < 10; round++) {
        if (atoi(argv[1]))
            scale(atoi(argv[1]));
        if (atoi(argv[2]))
            scale(atof(argv[2]));
        if (!atoi(argv[3]))
            continue;
        scale(argv[3]);
        scale(argv + 3);
        blend(atol(argv[3]));
        blend_apart(atol(argv[3]));
        blend(static_cast<float>(atof(argv[3])));
        alone(atoi(argv[3]));
    }
}
