/*
 * What a tracer could get wrong.
 *
 * usage: traced signals COUNT    a busy thread gets that many queued signals, and prints its count
 *        traced exec COUNT       one of several busy threads executes this program, that many times
 *        traced spin             says its pid, and is busy until its input ends
 */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

static atomic_int received, is_done;

static void count(int signal)
{
    received += signal > 0;
}

KEPT static void *spin(void *unused)
{
    while (!is_done)
        burn_steps(1000);
    return unused;
}

static pthread_t start(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, argument);
    return thread;
}

static void send_signals(int total)
{
    signal(SIGRTMIN, count);
    pthread_t thread = start(spin, NULL);
    for (int sent = 0; sent < total; burn_steps(20000))
        sent += pthread_kill(thread, SIGRTMIN) == 0;
    for (int i = 0; i < 2000 && received < total; i++)
        usleep(1000);
    is_done = 1;
    pthread_join(thread, NULL);
    printf("%d\n", received);
}

KEPT static void *execute(void *arguments)
{
    char **argv = arguments, left[16];
    burn(3);
    snprintf(left, sizeof left, "%d", atoi(argv[2]) - 1);
    execl(argv[0], argv[0], "exec", left, NULL);
    abort();
}

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], "signals") == 0) {
        send_signals(atoi(argv[2]));
    } else if (argc == 3 && atoi(argv[2]) > 0) {
        start(spin, NULL);
        start(spin, NULL);
        start(execute, argv);
        spin(NULL);
    } else if (argc == 2) {
        start(spin, NULL);
        printf("%d\n", getpid());
        fflush(stdout);
        getchar();
        puts("done");
    }
    return 7;
}
