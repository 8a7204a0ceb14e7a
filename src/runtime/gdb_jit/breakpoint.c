#include "runtime/gdb_jit/breakpoint.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "base/containers/search.h"
#include "base/portability/perf_flags.h"
#include "target/target.h"

enum {
    MAX_EVENTS = 512,
    RING_PAGES = 2 /* the header, and room for 256 hits */
};

/* An event that new threads inherit must be tied to one CPU. Those of a CPU share its ring. */
struct ring {
    int fd;
    struct perf_event_mmap_page *pages;
};

struct gdb_jit_breakpoint {
    GArray *events; /* descriptors */
    GArray *rings;
};

struct hit_record {
    struct perf_event_header header;
    uint64_t time;
};

static int open_event(pid_t tid, int cpu, uint64_t address)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_BREAKPOINT,
        .bp_type = HW_BREAKPOINT_X,
        .bp_addr = address,
        .bp_len = sizeof(long),
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TIME,
        .wakeup_events = 1,
        .inherit = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
    perf_flags_set(&attributes, PERF_FLAG_INHERIT_THREAD | PERF_FLAG_REMOVE_ON_EXEC, true);
    return syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool watch_cpu(struct gdb_jit_breakpoint *breakpoint, const GArray *tids, int cpu,
                      uint64_t address)
{
    struct ring ring = {.fd = -1};
    for (size_t i = 0; i < tids->len; i++) {
        int fd = open_event(g_array_index(tids, pid_t, i), cpu, address);
        if (fd < 0 && (errno == ESRCH || errno == ENODEV))
            continue; /* the thread has exited, or the CPU is offline */
        if (fd < 0)
            return false;
        g_array_append_val(breakpoint->events, fd);
        if (ring.fd >= 0) {
            if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring.fd) < 0)
                return false;
            continue;
        }
        ring = (struct ring){
            fd, mmap(NULL, RING_PAGES * getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)};
        if (ring.pages == MAP_FAILED)
            return false;
        g_array_append_val(breakpoint->rings, ring);
    }
    return true;
}

static struct ring *ring_at(const struct gdb_jit_breakpoint *breakpoint, size_t index)
{
    return &g_array_index(breakpoint->rings, struct ring, index);
}

struct gdb_jit_breakpoint *gdb_jit_breakpoint_create(pid_t pid, uint64_t address)
{
    struct gdb_jit_breakpoint *breakpoint = g_new(struct gdb_jit_breakpoint, 1);
    breakpoint->events = g_array_new(false, false, sizeof(int));
    breakpoint->rings = g_array_new(false, false, sizeof(struct ring));
    g_autoptr(GArray) tids = target_threads(pid);
    int cpu_count = get_nprocs_conf();
    bool ok = (size_t)tids->len * cpu_count <= MAX_EVENTS;
    for (int cpu = 0; ok && cpu < cpu_count; cpu++)
        ok = watch_cpu(breakpoint, tids, cpu, address);
    if (ok && breakpoint->rings->len > 0)
        return breakpoint;
    gdb_jit_breakpoint_destroy(breakpoint);
    return NULL;
}

void gdb_jit_breakpoint_destroy(struct gdb_jit_breakpoint *breakpoint)
{
    if (!breakpoint)
        return;
    for (size_t i = 0; i < breakpoint->rings->len; i++)
        munmap(ring_at(breakpoint, i)->pages, RING_PAGES * getpagesize());
    for (size_t i = 0; i < breakpoint->events->len; i++)
        close(g_array_index(breakpoint->events, int, i));
    g_array_unref(breakpoint->rings);
    g_array_unref(breakpoint->events);
    g_free(breakpoint);
}

void gdb_jit_breakpoint_list_fds(const struct gdb_jit_breakpoint *breakpoint, GArray *fds)
{
    for (size_t i = 0; i < breakpoint->rings->len; i++)
        g_array_append_vals(fds, &(struct pollfd){ring_at(breakpoint, i)->fd, POLLIN, 0}, 1);
}

void gdb_jit_breakpoint_switch(struct gdb_jit_breakpoint *breakpoint, bool is_on)
{
    for (size_t i = 0; i < breakpoint->events->len; i++)
        ioctl(g_array_index(breakpoint->events, int, i),
              is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* Records are made of whole words, so no word wraps around the ring's end. */
static const void *ring_word(const struct perf_event_mmap_page *ring, uint64_t position)
{
    return (const char *)ring + ring->data_offset + position % ring->data_size;
}

static bool drain_ring(struct perf_event_mmap_page *ring, GArray *times)
{
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    bool had_room = head - ring->data_tail + 2 * sizeof(struct hit_record) < ring->data_size;
    for (uint64_t at = ring->data_tail; at < head;) {
        const struct perf_event_header *header = ring_word(ring, at);
        if (header->size == 0 || header->size % sizeof(uint64_t))
            break;
        if (header->type == PERF_RECORD_SAMPLE)
            g_array_append_vals(times, ring_word(ring, at + offsetof(struct hit_record, time)), 1);
        at += header->size;
    }
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
    return had_room;
}

static int compare_times(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return COMPARE(left, right);
}

bool gdb_jit_breakpoint_drain(struct gdb_jit_breakpoint *breakpoint, GArray *times)
{
    size_t before = times->len;
    bool has_all = true;
    for (size_t i = 0; i < breakpoint->rings->len; i++)
        has_all &= drain_ring(ring_at(breakpoint, i)->pages, times);
    if (times->len > before)
        g_array_sort(times, compare_times);
    return has_all;
}
