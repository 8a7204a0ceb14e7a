/* Preloaded into a program, it forbids other processes of its user to read its memory. */
#include <sys/prctl.h>

__attribute__((constructor)) static void forbid(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}
