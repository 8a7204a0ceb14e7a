/* Loads a library late, when libgcc is already bound, and calls its run_all(). */
#include <dlfcn.h>
#include <err.h>
#include <execinfo.h>

int main(int argc, char **argv)
{
    void *frames[4];
    backtrace(frames, 4);
    void *library = dlopen(argv[argc - 1], RTLD_NOW);
    if (!library)
        errx(1, "%s", dlerror());
    int status = ((int (*)(void))dlsym(library, "run_all"))();
    dlclose(library);
    return status || backtrace(frames, 4) < 2;
}
