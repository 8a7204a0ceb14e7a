/* The main thread spins for 0.2 s of CPU. Then "late" spins for 0.3 s, and 0.2 s in the kernel. */
#include <fcntl.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

__attribute__((noinline)) void spin(double seconds)
{
    for (clock_t start = clock(); clock() - start < seconds * CLOCKS_PER_SEC;)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

static void *late(void *unused)
{
    static char buffer[1 << 20];
    pthread_setname_np(pthread_self(), "late");
    spin(0.3);
    int fd = open("/dev/zero", O_RDONLY);
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;)
        if (read(fd, buffer, sizeof buffer) < 0)
            break;
    return unused;
}

int main(void)
{
    pthread_t thread;
    spin(0.2);
    return pthread_create(&thread, NULL, late, NULL) || pthread_join(thread, NULL);
}
