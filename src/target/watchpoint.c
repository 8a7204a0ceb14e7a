#include "target/watchpoint.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

int watchpoint_open(pid_t tid, uint64_t address)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_BREAKPOINT,
        .bp_type = HW_BREAKPOINT_W,
        .bp_addr = address,
        .bp_len = HW_BREAKPOINT_LEN_4,
        .pinned = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    return syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

int64_t watchpoint_count(int fd)
{
    int64_t count;
    return read(fd, &count, sizeof count) == sizeof count ? count : -1;
}
