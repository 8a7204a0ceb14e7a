/* Functions to edit, as native code or under lli. It answers each line of input with one. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define APART __attribute__((noinline))

volatile unsigned addend = 0x5678, spare = 0x5679, wrong, edited, broken, sink;

APART unsigned mix(unsigned x)
{
    return (x ^ 0x1234) * x + addend;
}

APART unsigned inner(unsigned x)
{
    sink = x;
    return x >> 1;
}

APART unsigned framed(unsigned x)
{
    return (inner(x ^ 0x1111) ^ 0x2222) * x;
}

APART unsigned cases(unsigned x)
{
    switch (x % 8) {
    case 0:
        sink = x ^ 0x1111;
        __attribute__((fallthrough));
    case 1:
        sink = x ^ 0x2222;
        break;
    case 2:
        sink = x * 5;
        break;
    case 3:
        sink = x * x;
        break;
    case 4:
        sink = x >> 3;
        break;
    case 5:
        sink = ~x;
        break;
    }
    return sink;
}

/* It ends in a jump through a register. */
APART unsigned onward(unsigned (*next)(unsigned), unsigned x)
{
    return next((x ^ 0x1111) * x);
}

#ifdef VAST
APART void vast(void)
{
    sink = 0x1111;
    __asm__ volatile(".rept 24000\nnop\n.endr" ::: "memory");
    sink = 0x2222;
}
#endif

APART void endless(void)
{
    for (sink = 0x1111;;)
        sink ^= 0x2222;
}

/* The edits that tests make add 1 to what mix returns. */
static void *check(void *unused)
{
    for (unsigned x = 0;; x++) {
        unsigned excess = mix(x) - ((x ^ 0x1234) * x + 0x5678);
        if (excess)
            *(excess == 1 ? &edited : &wrong) += 1;
    }
    return unused;
}

static void *spin(void *unused)
{
    endless();
    return unused;
}

/* A stop breaks this call off, and the kernel does not take it up again by itself. */
static void *wait_for_nothing(void *unused)
{
    struct epoll_event event;
    for (int fd = epoll_create1(0);;)
        broken += epoll_wait(fd, &event, 1, -1) < 0;
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_nothing, NULL);
    puts("ready");
    for (char line[16]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin);) {
        if (strcmp(line, "check\n") == 0 || strcmp(line, "spin\n") == 0)
            pthread_create(&thread, NULL, *line == 'c' ? check : spin, NULL);
        if (strcmp(line, "again\n") == 0)
            execl("/proc/self/exe", "edited", NULL);
        if (strcmp(line, "tally\n") == 0)
            printf("%u %u\n", wrong, edited);
        else if (strcmp(line, "broken\n") == 0)
            printf("%u\n", broken);
        else if (strcmp(line, "cases\n") == 0)
            printf("%u %u %u\n", cases(8), cases(9), framed(7));
        else
            printf("%u\n", mix(strlen(line) + 3));
    }
}
