/* What breakpoints have been known to break. */
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int sink;

__attribute__((noinline, used)) static void *in_thread(void *result)
{
    sink = 1;
    return result;
}

__attribute__((noinline, used)) static void *in_fork(void *result)
{
    sink = 2;
    return result;
}

__attribute__((noinline, used)) static void *in_exec(void *result)
{
    sink = 3;
    return result;
}

__attribute__((noinline, used)) static void *in_nothing(void *result)
{
    sink = 4;
    return result;
}

__attribute__((noinline)) static int add_one(int is_shared)
{
    static int total;
#ifdef __x86_64__
    __asm__("test %1, %1; je 1f; lock; 1: incl %0" : "+m"(total) : "r"(is_shared) : "cc");
#else
    __atomic_fetch_add(&total, 1, is_shared ? __ATOMIC_SEQ_CST : __ATOMIC_RELAXED);
#endif
    return total;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return in_exec(argv) ? 2 : 0;
    pthread_t threads[8];
    for (int i = 0; i < 8; i++)
        pthread_create(&threads[i], NULL, in_thread, NULL);
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);

    int forked, spawned;
    pid_t child = fork();
    if (child == 0)
        _exit(in_fork(argv) ? 1 : 0);
    waitpid(child, &forked, 0);
    /* This shares its parent's memory until the exec, as vfork does. */
    posix_spawn(&child, argv[0], NULL, NULL, (char *[]){argv[0], "again", NULL}, environ);
    waitpid(child, &spawned, 0);
    add_one(argc);
    printf("%d %d %d\n", forked, spawned, add_one(argc - 1));
    return 6;
}
