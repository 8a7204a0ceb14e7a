/*
 * Threads that wait in calls which a stop would break, one that spins and one deep in a handler on
 * a stack of its own. Build it with frame pointers. At the end of its input it says how they fared.
 */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "thunk.h"

#define NOINLINE __attribute__((noinline))

static _Atomic int interruptions;
static int pipe_ends[2];

/* Leaves old frame records, which lead to the root too, where the next callee has its buffer. */
static NOINLINE void litter(int depth)
{
    volatile char room[100];
    room[0] = 0;
    if (depth)
        litter(depth - 1);
}

static NOINLINE void in_epoll_wait(void)
{
    struct epoll_event events[200];
    interruptions += epoll_wait(epoll_create1(0), events, 200, 600000) < 0;
}

static NOINLINE void in_poll(void)
{
    interruptions += poll(NULL, 0, 600000) < 0;
}

static NOINLINE void in_write(void)
{
    static char much[2 << 20]; /* a pipe holds 16 pages, of up to 64 KiB */
    interruptions += write(pipe_ends[1], much, sizeof much) != sizeof much;
}

static NOINLINE void in_loop(void)
{
    for (volatile int forever = 1; forever;)
        continue;
}

static NOINLINE void descend(int depth)
{
    volatile char room[100];
    room[0] = 0;
    if (depth)
        descend(depth - 1);
    else
        raise(SIGUSR1);
}

static void handle(int number)
{
    (void)number;
    in_poll();
}

static NOINLINE void in_handler(void)
{
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    descend(5000);
}

static void *start(void *waiter)
{
    litter(10);
    ((void (*)(void))waiter)();
    return NULL;
}

int main(void)
{
    REQUIRE(pipe(pipe_ends) == 0);
    void *waiters[] = {in_epoll_wait, in_poll, in_write, in_loop, in_handler};
    const char *names[] = {"epoll_wait", "poll", "write", "loop", "handler"};
    for (size_t i = 0; i < sizeof waiters / sizeof *waiters; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, start, waiters[i]) == 0);
        pthread_setname_np(thread, names[i]);
    }
    getchar();
    printf("%d interruptions\n", interruptions);
    return 0;
}
