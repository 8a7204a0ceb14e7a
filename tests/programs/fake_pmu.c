/*
 * Preloaded, it gives any machine a PMU with two counters, whose events are really clocks. FAKE_PMU
 * may also say "old", for a kernel that lets no sampled group be inherited, or "shared", for
 * counters that run half of the time.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    COUNTERS = 2,
    MAX_FDS = 4096
};

static int counters_used[MAX_FDS]; /* by the leader's descriptor */

/* They take the places of the C library's. */
long fake_syscall(long number, ...) __asm__("syscall");
ssize_t fake_read(int fd, void *buffer, size_t size) __asm__("read");

static bool is_mode(const char *mode)
{
    return strcmp(getenv("FAKE_PMU") ?: "", mode) == 0;
}

static int objection(const struct perf_event_attr *event, int leader)
{
    if (is_mode("old") && event->inherit && event->sample_type & PERF_SAMPLE_READ)
        return EINVAL;
    if (event->type != PERF_TYPE_HARDWARE)
        return 0;
    if (event->config == PERF_COUNT_HW_BUS_CYCLES)
        return ENOENT;
    if (event->precise_ip > 2)
        return EOPNOTSUPP;
    return leader >= 0 && counters_used[leader] == COUNTERS ? EINVAL : 0;
}

long fake_syscall(long number, ...)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall"), words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number != SYS_perf_event_open)
        return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);

    struct perf_event_attr event = *(struct perf_event_attr *)words[0];
    int leader = words[3];
    if ((errno = objection(&event, leader)))
        return -1;
    bool is_hardware = event.type == PERF_TYPE_HARDWARE;
    if (is_hardware) {
        event.type = PERF_TYPE_SOFTWARE;
        event.config = PERF_COUNT_SW_TASK_CLOCK;
        event.precise_ip = 0;
    }
    long fd = real(number, &event, words[1], words[2], words[3], words[4]);
    if (fd >= 0) {
        counters_used[fd] = 0;
        counters_used[leader >= 0 ? leader : fd] += is_hardware;
    }
    return fd;
}

int close(int fd)
{
    if (fd >= 0 && fd < MAX_FDS)
        counters_used[fd] = 0;
    return fake_syscall(SYS_close, fd);
}

ssize_t fake_read(int fd, void *buffer, size_t size)
{
    ssize_t got = fake_syscall(SYS_read, fd, buffer, size);
    if (got >= 16 && fd < MAX_FDS && counters_used[fd] && is_mode("shared"))
        ((__u64 *)buffer)[1] /= 2;
    return got;
}
