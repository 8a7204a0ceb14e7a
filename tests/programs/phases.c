/*
 * usage: phases signals|regions|nothing MILLISECONDS
 *
 * Three phases: the second of that much CPU time, the others of a quarter. It asks its parent to
 * record only the second.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

__attribute__((weak)) void jitscope_region_begin(void);
__attribute__((weak)) void jitscope_region_end(void);

static double milliseconds;

KEPT static void first(void)
{
    burn(milliseconds / 4);
}

KEPT static void second(void)
{
    burn(milliseconds);
}

KEPT static void third(void)
{
    burn(milliseconds / 4);
}

static void mark(const char *way, int signal, void (*call)(void))
{
    if (strcmp(way, "regions") == 0) {
        call();
    } else if (strcmp(way, "signals") == 0) {
        kill(getppid(), signal);
        usleep(100000);
    }
}

int main(int argc, char **argv)
{
    milliseconds = atof(argv[argc - 1]);
    first();
    mark(argv[1], SIGUSR2, jitscope_region_begin);
    second();
    mark(argv[1], SIGUSR1, jitscope_region_end);
    third();
    return 0;
}
