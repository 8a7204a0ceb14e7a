/*
 * usage: mutexes spinning|sleeping|deadlock MILLISECONDS
 *
 * For a line of input, three threads take turns at a mutex for that long, and it prints the
 * nanoseconds that they waited. Two more are idle. With `deadlock`, two threads wait for each
 * other.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "burn.h"

static pthread_mutex_t mutexes[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t barrier;
static atomic_long waited;
static long end;
static int is_sleeping;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

KEPT static void holding(void)
{
    if (is_sleeping)
        usleep(3000);
    for (volatile int i = 0; !is_sleeping && i < 3000000; i++)
        continue;
}

KEPT static void *take_turns(void *unused)
{
    for (long start; (start = now()) < end; usleep(300)) {
        pthread_mutex_lock(mutexes);
        waited += now() - start;
        holding();
        pthread_mutex_unlock(mutexes);
    }
    return unused;
}

static void *cross(void *first)
{
    pthread_setname_np(pthread_self(), first == mutexes ? "first" : "second");
    pthread_mutex_lock(first);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&mutexes[first == mutexes]);
    return NULL;
}

static void *idle_on_condition(void *unused)
{
    static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&own);
    while (pthread_cond_wait(&never, &own) == 0)
        continue;
    return unused;
}

static void *idle_on_semaphore(void *unused)
{
    sem_t never;
    sem_init(&never, 0, 0);
    sem_wait(&never);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[3];
    if (argc != 3)
        return 2;
    is_sleeping = strcmp(argv[1], "sleeping") == 0;
    pthread_create(threads, NULL, idle_on_condition, NULL);
    pthread_create(threads, NULL, idle_on_semaphore, NULL);
    pthread_barrier_init(&barrier, NULL, 2);
    for (int i = 0; i < 2 && strcmp(argv[1], "deadlock") == 0; i++)
        pthread_create(threads, NULL, cross, &mutexes[i]);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    while (getchar() != EOF) {
        end = now() + 1000000 * strtol(argv[2], NULL, 10);
        for (int i = 0; i < 3; i++)
            pthread_create(&threads[i], NULL, take_turns, NULL);
        for (int i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
        printf("%ld\n", atomic_exchange(&waited, 0));
    }
    return 0;
}
