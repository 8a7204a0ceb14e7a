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

/*
 * The first two count their argument down, inside a frame without a frame pointer. OUTER does so
 * with one, and each time calls TINY, 64 bytes on. RELAY calls its third argument.
 * The table is for COUNT_BY_DEC, and placed at its
 * end rounded up to 8.
 */
#if defined(__aarch64__)
#define MACHINE 183
#define COUNT_BY_DEC "\xff\x83\0\xd1\0\4\0\xf1\xe1\xff\xff\x54\xff\x83\0\x91\xc0\3\x5f\xd6"
#define COUNT_BY_SUB "\xff\xc3\0\xd1\0\4\0\x71\xe1\xff\xff\x54\xff\xc3\0\x91\xc0\3\x5f\xd6"
#define ENTER "\xfd\x7b\xbf\xa9\xfd\3\0\x91"
#define LEAVE "\xfd\x7b\xc1\xa8\xc0\3\x5f\xd6"
#define OUTER ENTER "\x0e\0\0\x94\0\4\0\xf1\xc1\xff\xff\x54" LEAVE
#define RELAY ENTER "\x40\0\x3f\xd6" LEAVE
#define TINY ENTER "\xf3\x0f\x1f\xf8\x13\0\x80\xd2\xf3\7\x41\xf8" LEAVE
#define UNWIND_TABLE \
    "\x14\0\0\0\0\0\0\0\1zR\0\4\x78\x1e\1\x1b\x0c\x1f\0\0\0\0\0" \
    "\x14\0\0\0\x1c\0\0\0\xc8\xff\xff\xff\x14\0\0\0\0\x41\x0e\x20\x43\x0e\0\0"
#else
#define MACHINE 62
#define COUNT_BY_DEC "\x48\x83\xec\x18\x48\xff\xcf\x75\xfb\x48\x83\xc4\x18\xc3"
#define COUNT_BY_SUB "\x48\x83\xec\x28\x48\x83\xef\x01\x75\xfa\x48\x83\xc4\x28\xc3"
#define OUTER "\x55\x48\x89\xe5\xe8\x37\0\0\0\x48\xff\xcf\x75\xf6\x5d\xc3"
#define RELAY "\x48\x83\xec\x08\xff\xd2\x48\x83\xc4\x08\xc3"
#define TINY "\x55\x48\x89\xe5\x53\x48\x83\xec\x08\x31\xdb\x48\x83\xc4\x08\x5b\x5d\xc3"
#define UNWIND_TABLE \
    "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0" \
    "\x14\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x0e\0\0\0\0\x44\x0e\x20\x49\x0e\x08\0"
#endif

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
    const uint32_t header[] = {0x4a695444, 1, 40, MACHINE, 0, getpid(), 0, 0, flags, 0};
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
