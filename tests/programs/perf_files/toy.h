/* The makings of a JIT that describes its code in perf's files. */
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define RWX (PROT_READ | PROT_WRITE | PROT_EXEC)

struct function {
    const char *name;
    const char *bytes;
    size_t size;
};

#define FUNCTION(name, bytes) ((struct function){name, bytes, sizeof(bytes) - 1})

/* Each counts its argument down, inside a frame without a frame pointer. */
#define COUNT_BY_DEC "\x48\x83\xec\x18\x48\xff\xcf\x75\xfb\x48\x83\xc4\x18\xc3"
#define COUNT_BY_SUB "\x48\x83\xec\x28\x48\x83\xef\x01\x75\xfa\x48\x83\xc4\x28\xc3"

static inline uint64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static inline void put(int fd, const void *bytes, size_t size)
{
    if (write(fd, bytes, size) != (ssize_t)size)
        abort();
}

static inline char *allocate(size_t size)
{
    return mmap(NULL, size, RWX, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

__attribute__((noinline, unused)) static void run(const char *code, unsigned milliseconds)
{
    uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + milliseconds * UINT64_C(1000000);
    while (now(CLOCK_THREAD_CPUTIME_ID) < end)
        ((void (*)(long))code)(500000);
}

static inline int open_map(void)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    return open(path, O_WRONLY | O_CREAT | O_APPEND, 0644);
}

static inline void map_line(int map, const char *code, struct function function)
{
    dprintf(map, "%lx %zx %s\n", (uintptr_t)code, function.size, function.name);
}

static inline int open_dump(uint32_t flags)
{
    char path[64];
    snprintf(path, sizeof path, "jit-%d.dump", getpid());
    int dump = open(path, O_RDWR | O_CREAT | O_TRUNC | O_APPEND, 0644);
    const uint32_t header[] = {0x4a695444, 1, 40, 62, 0, getpid(), 0, 0, flags, 0};
    put(dump, header, sizeof header);
    if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
        abort();
    return dump;
}

static inline void dump_load(int dump, const char *code, struct function function, uint64_t time)
{
    size_t name_size = strlen(function.name) + 1, size = 56 + name_size + function.size;
    uint64_t address = (uintptr_t)code;
    uint64_t record[64] = {size << 32, time, getpid(), address, address, function.size};
    memcpy(mempcpy(record + 7, function.name, name_size), function.bytes, function.size);
    put(dump, record, size);
}
