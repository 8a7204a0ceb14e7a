/*
 * usage: faults THREADS ROUNDS PAGES
 *
 * In each round, each thread takes PAGES page faults in touch() and twice as many in touch_more().
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

static long rounds, pages;

INLINED void fault(long count)
{
    long page = getpagesize();
    volatile char *memory =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((char *)memory, count * page, MADV_NOHUGEPAGE);
    for (long i = 0; i < count; i++) {
        memory[i * page] = 1;
        burn_steps(2000);
    }
    munmap((char *)memory, count * page);
}

KEPT static void touch(void)
{
    fault(pages);
}

KEPT static void touch_more(void)
{
    fault(2 * pages);
}

KEPT static void compute(void)
{
    burn(20);
}

static void *run(void *unused)
{
    for (long i = 0; i < rounds; i++) {
        compute();
        touch();
        touch_more();
    }
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[8] = {0};
    if (argc != 4)
        return 2;
    rounds = atol(argv[2]);
    pages = atol(argv[3]);
    for (int i = 0; i < atoi(argv[1]); i++)
        pthread_create(&threads[i], NULL, run, NULL);
    for (int i = 0; i < atoi(argv[1]); i++)
        pthread_join(threads[i], NULL);
    return 0;
}
