/*
 * usage: requests WAY MICROSECONDS COUNT [wait]
 *
 * Serves COUNT requests of that much CPU time: a fifth in accept_request(), and the rest in
 * handle_request(), on a new thread or process. With "wait" it first says "ready" and reads a line.
 *
 *   threads, forks   it waits for each
 *   unawaited        processes that nobody waits for
 *   nested           as threads, from a thread that is not the first
 *   sleepers         threads that also sleep for as long as they run
 *   kernel           threads that spend their time in the kernel
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static const char *way;
static double milliseconds, slept;
static int count;

static int is_way(const char *name)
{
    return strcmp(way, name) == 0;
}

static double wall_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

INLINED void work(double time)
{
    for (double end = cpu_milliseconds() + time; cpu_milliseconds() < end;)
        burn_steps(20000);
}

KEPT static void work_in_kernel(double time)
{
    static char buffer[1 << 16];
    int noise = open("/dev/urandom", O_RDONLY);
    for (double end = cpu_milliseconds() + time; cpu_milliseconds() < end;)
        if (read(noise, buffer, sizeof buffer) < 0)
            abort();
    close(noise);
}

KEPT static void await_reply(double time)
{
    double began = wall_milliseconds();
    usleep(1000 * time);
    slept += wall_milliseconds() - began;
}

KEPT static void *handle_request(void *unused)
{
    if (is_way("sleepers"))
        await_reply(0.8 * milliseconds);
    if (is_way("kernel"))
        work_in_kernel(0.8 * milliseconds);
    else
        work(0.8 * milliseconds);
    return unused;
}

KEPT static void accept_request(void)
{
    work(0.2 * milliseconds);
}

static void on_thread(void *(*run)(void *))
{
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    pthread_join(thread, NULL);
}

static void *serve(void *unused)
{
    for (int i = 0; i < count; i++) {
        accept_request();
        if (!is_way("forks") && !is_way("unawaited")) {
            on_thread(handle_request);
        } else if (fork() == 0) {
            handle_request(NULL);
            _exit(0);
        } else {
            wait(NULL);
        }
    }
    return unused;
}

int main(int argc, char **argv)
{
    way = argv[1];
    milliseconds = atof(argv[2]) / 1000;
    count = atoi(argv[3]);
    if (argc > 4) {
        puts("ready");
        fflush(stdout);
        getchar();
    }
    if (is_way("unawaited"))
        signal(SIGCHLD, SIG_IGN);
    if (is_way("nested"))
        on_thread(serve);
    else
        serve(NULL);
    printf("%f\n", slept);
    return 0;
}
