/*
 * usage: thirds ROUNDS MILLISECONDS
 *
 * Each round works, waits in poll and waits in epoll_wait, for that long each. It prints the
 * seconds that each really took, and how many calls were interrupted.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>

#include "burn.h"

static int interrupted, set;

INLINED double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

KEPT static void work(int milliseconds)
{
    for (double end = seconds() + milliseconds / 1e3; seconds() < end;)
        burn_steps(10000);
}

KEPT static void wait_in_poll(int milliseconds)
{
    interrupted += poll(NULL, 0, milliseconds) < 0;
}

KEPT static void wait_in_epoll(int milliseconds)
{
    interrupted += epoll_wait(set, &(struct epoll_event){0}, 1, milliseconds) < 0;
}

int main(int argc, char **argv)
{
    void (*const parts[])(int) = {work, wait_in_poll, wait_in_epoll};
    double spent[3] = {0};
    set = epoll_create1(0);
    for (int i = 0; argc == 3 && i < 3 * atoi(argv[1]); i++) {
        double start = seconds();
        parts[i % 3](atoi(argv[2]));
        spent[i % 3] += seconds() - start;
    }
    printf("%f %f %f %d\n", spent[0], spent[1], spent[2], interrupted);
    return 0;
}
