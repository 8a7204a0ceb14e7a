/*
 * usage: family threads IDLE BUSY MILLISECONDS    says "ready", reads a line, then works
 *        family churn                             threads come and go until input ends
 *        family relays IDLE LINES                 the same in up to 4 lines, among idle threads
 *        family children COUNT MILLISECONDS       every other child execs
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static pthread_barrier_t go;
static double milliseconds;

KEPT static void *idle(void *unused)
{
    for (pthread_setname_np(pthread_self(), "idle");;)
        pause();
    return unused;
}

KEPT static void *busy(void *number)
{
    char name[16];
    snprintf(name, sizeof name, "busy-%d", (int)(long)number);
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&go);
    burn(milliseconds);
    return NULL;
}

static pthread_t start(void *(*run)(void *), long argument)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    pthread_t thread;
    if (pthread_create(&thread, &small, run, (void *)argument) != 0)
        abort();
    return thread;
}

static void await_line(void)
{
    puts("ready");
    fflush(stdout);
    getchar();
}

static void run_threads(int idle_count, int busy_count)
{
    pthread_t threads[64];
    pthread_barrier_init(&go, NULL, busy_count + 1);
    for (int i = 0; i < idle_count; i++)
        start(idle, 0);
    for (int i = 0; i < busy_count; i++)
        threads[i] = start(busy, i);
    await_line();
    pthread_barrier_wait(&go);
    for (int i = 0; i < busy_count; i++)
        pthread_join(threads[i], NULL);
}

KEPT static void *relay(void *unused)
{
    burn(2);
    pthread_detach(start(relay, 0));
    return unused;
}

#define LINE(name) \
    KEPT static void *name(void *unused) \
    { \
        burn(1); \
        pthread_detach(start(name, 0)); \
        return unused; \
    }
LINE(line_0)
LINE(line_1)
LINE(line_2)
LINE(line_3)

static void run_relays(int idle_count, int line_count)
{
    void *(*const lines[])(void *) = {line_0, line_1, line_2, line_3};
    for (int i = 0; i < idle_count; i++)
        start(idle, 0);
    for (int i = 0; i < line_count; i++)
        start(lines[i], 0);
    await_line();
}

KEPT static void forked_child(void)
{
    burn(milliseconds);
}

KEPT static void executed_child(void)
{
    burn(milliseconds);
}

static void run_children(char **argv)
{
    for (int i = 0; i < atoi(argv[2]); i++) {
        if (fork() == 0) {
            if (i % 2)
                execl(argv[0], argv[0], "child", argv[3], NULL);
            forked_child();
            _exit(0);
        }
        if (i > 0)
            wait(NULL);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    milliseconds = atof(argv[argc - 1]);
    if (strcmp(argv[1], "threads") == 0) {
        run_threads(atoi(argv[2]), atoi(argv[3]));
    } else if (strcmp(argv[1], "churn") == 0) {
        start(relay, 0);
        await_line();
    } else if (strcmp(argv[1], "relays") == 0) {
        run_relays(atoi(argv[2]), atoi(argv[3]));
    } else if (strcmp(argv[1], "children") == 0) {
        run_children(argv);
    } else {
        executed_child();
    }
    return 0;
}
