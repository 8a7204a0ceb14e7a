/* Calls a library's function 1,000 times, then ends in the way that its argument names. */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) int inner(int number)
{
    return sink += number;
}

__attribute__((noinline)) int outer(int number)
{
    return inner(number) + 1;
}

int main(int argc, char **argv)
{
    void *library = argc > 2 ? dlopen(argv[2], RTLD_NOW) : NULL;
    int (*function)(int) = library ? (int (*)(int))dlsym(library, "outer") : outer;
    for (int i = 0; i < 1000; i++)
        function(i);
    if (library)
        dlclose(library);
    if (strcmp(argv[1], "_exit") == 0)
        _exit(5);
    if (strcmp(argv[1], "kill") == 0)
        raise(SIGKILL);
    if (strcmp(argv[1], "crash") == 0)
        __builtin_trap();
    return 0;
}
