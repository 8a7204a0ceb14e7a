/* Works, with so many tiny sleeps that few can be seen. Prints the seconds that it was blocked. */
#include <stdio.h>
#include <sys/prctl.h>

#include "burn.h"

int main(void)
{
    struct timespec start, end;
    double ran = 0, waited = 0;
    prctl(PR_SET_TIMERSLACK, 1);
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int i = 0; i < 2000; i++) {
        burn_steps(50000);
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    FILE *account = fopen("/proc/self/schedstat", "r");
    if (!account || fscanf(account, "%lf %lf", &ran, &waited) != 2)
        return 1;
    printf("%f\n", end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec - ran - waited) / 1e9);
    return fclose(account);
}
