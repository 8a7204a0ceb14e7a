/* A second thread says its id and ends at a line of input. The first goes on until the next. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static void *first_leg(void *unused)
{
    printf("%d\n", gettid());
    fflush(stdout);
    getchar();
    return unused;
}

__attribute__((noinline)) static void second_leg(void)
{
    puts("handed over");
    fflush(stdout);
    getchar();
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, first_leg, NULL);
    pthread_join(thread, NULL);
    second_leg();
    puts("done");
}
