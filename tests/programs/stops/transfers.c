/*
 * Moves numbered words in large calls of each kind, until its input ends. It then prints for each
 * its name, how many calls it made, how many were short, and how many pieces arrived out of place.
 * With an argument, the other end of each channel waits until then, so the calls sleep half done.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <pty.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "raw_call.h"

enum {
    SIZE = 1 << 20,
    PIECE = 1 << 14,
};

static uint32_t words[SIZE / sizeof(uint32_t)];
static int file;
static bool is_slow;
static atomic_bool is_ending;
static pthread_mutex_t start_gate = PTHREAD_MUTEX_INITIALIZER;

struct channel {
    const char *name;
    void (*open)(int ends[2]); /* the first is for reading */
    long (*move)(int fd, char *bytes, long size);
    bool receives;
    int ends[2];
    long calls, short_calls, misplaced;
    pthread_t threads[2];
};

__attribute__((noinline)) unsigned mix(unsigned x)
{
    return (x ^ 0x1234) * x;
}

static void open_pipe(int ends[2])
{
    if (pipe(ends))
        abort();
}

static void open_unix(int ends[2])
{
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
}

static void open_tcp(int ends[2])
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), room = 1 << 16;
    ends[1] = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &room, sizeof room);
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    if (bind(listener, (void *)&address, sizeof address) || listen(listener, 1) ||
        getsockname(listener, (void *)&address, &(socklen_t){sizeof address}) ||
        connect(ends[1], (void *)&address, sizeof address)) /* no network, not even loopback */
        open_unix(ends);
    else
        ends[0] = accept(listener, NULL, NULL);
}

static void open_terminal(int ends[2])
{
    struct termios raw = {0};
    cfmakeraw(&raw);
    if (openpty(&ends[0], &ends[1], NULL, &raw, NULL))
        open_pipe(ends);
}

static void open_zeros(int ends[2])
{
    ends[0] = open("/dev/zero", O_RDONLY);
    ends[1] = -1;
}

static long by_write(int fd, char *bytes, long size)
{
    return CALL(write, fd, (long)bytes, size);
}

static long by_send(int fd, char *bytes, long size)
{
    return CALL(sendto, fd, (long)bytes, size, MSG_NOSIGNAL);
}

/* Into thirds, and an empty part. */
static void split(struct iovec parts[4], char *bytes, long size)
{
    long third = size / 3;
    parts[0] = (struct iovec){bytes, third};
    parts[1] = (struct iovec){bytes, 0};
    parts[2] = (struct iovec){bytes + third, third};
    parts[3] = (struct iovec){bytes + 2 * third, size - 2 * third};
}

static long by_writev(int fd, char *bytes, long size)
{
    struct iovec parts[4];
    split(parts, bytes, size);
    return CALL(writev, fd, (long)parts, 4);
}

static long by_sendmsg(int fd, char *bytes, long size)
{
    struct iovec parts[4];
    split(parts, bytes, size);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 4};
    return CALL(sendmsg, fd, (long)&message);
}

static long by_sendfile(int fd, char *bytes, long size)
{
    off_t offset = bytes - (char *)words;
    return CALL(sendfile, fd, file, (long)&offset, size);
}

static long by_recv(int fd, char *bytes, long size)
{
    return CALL(recvfrom, fd, (long)bytes, size, MSG_WAITALL);
}

static long by_recvmsg(int fd, char *bytes, long size)
{
    struct iovec parts[4];
    split(parts, bytes, size);
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 4};
    return CALL(recvmsg, fd, (long)&message, MSG_WAITALL);
}

static long by_read(int fd, char *bytes, long size)
{
    return CALL(read, fd, (long)bytes, size);
}

static long by_getrandom(int fd, char *bytes, long size)
{
    return CALL(getrandom, (long)bytes, size);
}

static struct channel channels[] = {
    {"write", open_pipe, by_write},        {"writev", open_pipe, by_writev},
    {"terminal", open_terminal, by_write}, {"send", open_tcp, by_send},
    {"sendmsg", open_unix, by_sendmsg},    {"sendfile", open_tcp, by_sendfile},
    {"recv", open_tcp, by_recv, true},     {"recvmsg", open_unix, by_recvmsg, true},
    {"zeros", open_zeros, by_read, true},  {"getrandom", open_zeros, by_getrandom, true},
};

static void await_start(void)
{
    pthread_mutex_lock(&start_gate);
    pthread_mutex_unlock(&start_gate);
}

/* False at the end of the stream. */
static bool move_all(struct channel *channel, int fd, char *bytes)
{
    for (long done = 0, moved; done < SIZE; done += moved) {
        if ((moved = channel->move(fd, bytes + done, SIZE - done)) <= 0) {
            channel->short_calls += moved < 0;
            return false;
        }
        channel->calls++;
        channel->short_calls += done + moved < SIZE;
    }
    return true;
}

static void *produce(void *context)
{
    struct channel *channel = context;
    int fd = channel->ends[1];
    do {
        for (long done = 0; channel->receives && done < SIZE;) {
            long moved = write(fd, (char *)words + done, PIECE - done % PIECE);
            done += moved > 0 ? moved : 0;
            await_start();
        }
    } while ((channel->receives || move_all(channel, fd, (char *)words)) && !is_ending);
    close(fd);
    return NULL;
}

static void *consume(void *context)
{
    struct channel *channel = context;
    int fd = channel->ends[0];
    char *bytes = malloc(SIZE);
    if (channel->ends[1] < 0) {
        for (await_start(); move_all(channel, fd, bytes) && !is_ending;)
            continue;
    } else if (channel->receives) {
        while (move_all(channel, fd, bytes))
            channel->misplaced += memcmp(bytes, words, SIZE) != 0;
    } else {
        await_start();
        for (long at = 0, got; (got = read(fd, bytes, SIZE - at)) > 0; at = (at + got) % SIZE)
            channel->misplaced += memcmp(bytes, (char *)words + at, got) != 0;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    const struct channel *end = channels + sizeof channels / sizeof *channels;
    for (uint32_t i = 0; i < SIZE / sizeof *words; i++)
        words[i] = i;
    file = memfd_create("words", 0);
    if (write(file, words, SIZE) != SIZE)
        abort();
    if ((is_slow = argc > 1))
        pthread_mutex_lock(&start_gate);
    for (struct channel *channel = channels; channel < end; channel++) {
        channel->open(channel->ends);
        pthread_create(&channel->threads[0], NULL, consume, channel);
        if (channel->ends[1] >= 0)
            pthread_create(&channel->threads[1], NULL, produce, channel);
    }
    printf("%d\n", getpid());
    fflush(stdout);
    is_ending = getchar() == EOF;
    if (is_slow)
        pthread_mutex_unlock(&start_gate);
    for (struct channel *channel = channels; channel < end; channel++) {
        pthread_join(channel->threads[0], NULL);
        if (channel->threads[1])
            pthread_join(channel->threads[1], NULL);
        printf("%s %ld %ld %ld\n", channel->name, channel->calls, channel->short_calls,
               channel->misplaced);
    }
    return mix(!is_ending) != 0;
}
