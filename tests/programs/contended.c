/* Waits for a lock for a while. On AArch64, the C library does so in a function with no frame. */
#include <pthread.h>
#include <unistd.h>

#include "burn.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

KEPT static void takes_lock(void)
{
    pthread_mutex_lock(&lock);
}

KEPT static void *contender(void *unused)
{
    takes_lock();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_mutex_lock(&lock);
    pthread_create(&thread, NULL, contender, NULL);
    usleep(300000);
    pthread_mutex_unlock(&lock);
    return pthread_join(thread, NULL);
}
