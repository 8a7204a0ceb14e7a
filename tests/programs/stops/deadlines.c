/*
 * deadlines SECONDS [NAME]: waits that long in each kind of call, and prints for each its name,
 * whether it timed out, and how long it took. With a name, it does that one in its only thread.
 */
#include <errno.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "raw_call.h"

static struct timespec limit;
static double began[32];
static _Thread_local double *start;

__attribute__((noinline)) unsigned mix(unsigned x)
{
    return (x ^ 0x1234) * x;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

#define TIMED(...) (*start = now(), CALL(__VA_ARGS__))

static int with_timeout(int socket, int option)
{
    setsockopt(socket, SOL_SOCKET, option, &(struct timeval){limit.tv_sec}, sizeof(struct timeval));
    return socket;
}

static int idle_socket(int option)
{
    int ends[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    return with_timeout(ends[0], option);
}

static bool in_epoll(void)
{
    struct epoll_event event;
    return TIMED(epoll_pwait, epoll_create1(0), (long)&event, 1, limit.tv_sec * 1000) == 0;
}

static bool in_epoll_pwait2(void)
{
    struct epoll_event event;
    long result = TIMED(epoll_pwait2, epoll_create1(0), (long)&event, 1, (long)&limit);
    return result == -ENOSYS ? in_epoll() : result == 0; /* it came with Linux 5.11 */
}

static bool in_ppoll(void)
{
    struct timespec left = limit;
    return TIMED(ppoll, 0, 0, (long)&left) == 0;
}

static bool in_nanosleep(void)
{
    return TIMED(nanosleep, (long)&limit) == 0;
}

static bool in_sigtimedwait(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return TIMED(rt_sigtimedwait, (long)&set, 0, (long)&limit, sizeof(long)) == -EAGAIN;
}

static bool in_semtimedop(void)
{
    int set = semget(IPC_PRIVATE, 1, 0600);
    long result = TIMED(semtimedop, set, (long)&(struct sembuf){.sem_op = -1}, 1, (long)&limit);
    semctl(set, 0, IPC_RMID);
    return result == -EAGAIN;
}

static bool in_io_getevents(void)
{
    aio_context_t context = 0;
    struct io_event event;
    if (CALL(io_setup, 1, (long)&context) < 0) /* the system lacks it */
        return in_nanosleep();
    return TIMED(io_getevents, context, 1, 1, (long)&event, (long)&limit) == 0;
}

static bool in_io_uring(void)
{
    long ring = CALL(io_uring_setup, 1, (long)&(struct io_uring_params){0});
    struct io_uring_getevents_arg argument = {.ts = (long)&limit};
    if (ring < 0)
        return in_nanosleep();
    return TIMED(io_uring_enter, ring, 0, 1, IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG,
                 (long)&argument, sizeof argument) == -ETIME;
}

static bool in_read(void)
{
    return TIMED(read, idle_socket(SO_RCVTIMEO), (long)&(char){0}, 1) == -EAGAIN;
}

static bool in_write(void)
{
    static char bytes[4096];
    int socket = idle_socket(SO_SNDTIMEO);
    while (send(socket, bytes, sizeof bytes, MSG_DONTWAIT) > 0)
        continue;
    return TIMED(write, socket, (long)bytes, sizeof bytes) == -EAGAIN;
}

static bool in_half_a_message(void)
{
    int ends[2];
    char bytes[2];
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    send(ends[1], "", 1, 0);
    return TIMED(recvfrom, with_timeout(ends[0], SO_RCVTIMEO), (long)bytes, 2, MSG_WAITALL) == 1;
}

static bool in_accept(void)
{
    int listener = with_timeout(socket(AF_UNIX, SOCK_STREAM, 0), SO_RCVTIMEO);
    return bind(listener, &(struct sockaddr){AF_UNIX}, sizeof(sa_family_t)) == 0 &&
           listen(listener, 1) == 0 && TIMED(accept4, listener) == -EAGAIN;
}

#define WAIT(name) \
    { \
#name, in_##name \
    }
static const struct wait {
    const char *name;
    bool (*times_out)(void);
} waits[] = {WAIT(epoll),        WAIT(epoll_pwait2), WAIT(ppoll),          WAIT(nanosleep),
             WAIT(sigtimedwait), WAIT(semtimedop),   WAIT(io_getevents),   WAIT(io_uring),
             WAIT(read),         WAIT(write),        WAIT(half_a_message), WAIT(accept)};

enum {
    COUNT = sizeof waits / sizeof *waits
};

static void *run(void *context)
{
    const struct wait *wait = context;
    start = &began[wait - waits];
    bool has_timed_out = wait->times_out();
    printf("%s %d %.3f\n", wait->name, has_timed_out, now() - *start);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[COUNT];
    limit.tv_sec = atoi(argv[1]);
    setlinebuf(stdout);
    printf("%d\n", getpid());
    for (int i = 0; i < COUNT; i++)
        if (argc == 2)
            pthread_create(&threads[i], NULL, run, (void *)&waits[i]);
        else if (!strcmp(argv[2], waits[i].name))
            run((void *)&waits[i]);
    for (int i = 0; i < COUNT && argc == 2; i++)
        pthread_join(threads[i], NULL);
    puts("done");
    return mix(getchar() != EOF) != 0;
}
