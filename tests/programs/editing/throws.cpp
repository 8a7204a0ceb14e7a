/* An exception passes through `through`, which has a destructor to run, for each line of input. */
#include <cstdio>

static unsigned destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

__attribute__((weak)) unsigned raise_it(unsigned x)
{
    throw x;
}

extern "C" __attribute__((weak)) unsigned through(unsigned x)
{
    Guard guard;
    return raise_it((x ^ 0x1234) * x + 0x5678) + 1;
}

int main()
{
    puts("ready");
    for (char line[16]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin); destroyed = 0) {
        try {
            through(7);
        } catch (unsigned x) {
            printf("%u\n", destroyed == 1 ? x : 0);
        }
    }
}
