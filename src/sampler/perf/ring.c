#include "sampler/perf/ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/containers/each.h"
#include "base/containers/search.h"
#include "base/error.h"
#include "base/files/file.h"
#include "sampler/perf/refusal.h"

enum {
    SMALLEST_RING = 16384
};

struct perf_event_attr perf_attribute(uint64_t software_event)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = software_event,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
}

int perf_open_member(struct perf_event_attr *attribute, pid_t tid, int cpu, int leader)
{
    return syscall(SYS_perf_event_open, attribute, tid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

void perf_ring_clear(struct perf_ring *ring)
{
    if (ring->page)
        munmap(g_steal_pointer(&ring->page), getpagesize() + ring->size);
    file_close(&ring->fd);
}

static bool map_ring(struct perf_ring *ring)
{
    void *page =
        mmap(NULL, getpagesize() + ring->size, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    ring->page = page == MAP_FAILED ? NULL : page;
    return ring->page;
}

bool perf_ring_open(struct perf_ring *ring, struct perf_event_attr *attribute, pid_t tid,
                    size_t size)
{
    *ring = (struct perf_ring){-1, perf_open(attribute, tid, -1), .size = size};
    if (ring->fd >= 0 && !map_ring(ring))
        file_close(&ring->fd);
    return ring->page;
}

/* A ring belongs to an idle event on ourselves, so it outlives any thread of the program. */
static bool add_rings(GArray *rings, const GArray *cpus, size_t size, unsigned wakeups,
                      bool *lacks_memory)
{
    struct perf_event_attr owner = perf_attribute(PERF_COUNT_SW_DUMMY);
    owner.watermark = true;
    owner.wakeup_watermark = size / MAX(wakeups, 1);
    FOR_EACH_IN (cpus, int, cpu) {
        struct perf_ring ring = {.cpu = *cpu, .fd = perf_open(&owner, 0, *cpu), .size = size};
        if (ring.fd < 0 && errno == ENODEV)
            continue;
        if (ring.fd < 0)
            return false;
        *lacks_memory = !map_ring(&ring);
        g_array_append_val(rings, ring);
        if (*lacks_memory)
            return false;
    }
    return rings->len > 0;
}

GArray *perf_rings_create(const GArray *cpus, size_t wanted_size, unsigned wakeups, GError **error)
{
    g_autoptr(GArray) rings = g_array_new(false, false, sizeof(struct perf_ring));
    g_array_set_clear_func(rings, (GDestroyNotify)perf_ring_clear);
    size_t smallest = MAX(SMALLEST_RING, getpagesize());
    for (size_t size = MAX(wanted_size, smallest); size >= smallest; size /= 2) {
        bool lacks_memory = false;
        if (add_rings(rings, cpus, size, wakeups, &lacks_memory))
            return g_steal_pointer(&rings);
        if (!lacks_memory) {
            perf_refusal_explain(errno, error);
            return NULL;
        }
        g_array_set_size(rings, 0);
    }
    error_set(error, "no locked memory is left for sample buffers; end other profilers, or raise "
                     "'ulimit -l' or the sysctl kernel.perf_event_mlock_kb");
    return NULL;
}

int perf_rings_missing_cpu(const GArray *rings, const GArray *cpus)
{
    const struct perf_ring *all = (const struct perf_ring *)rings->data;
    FOR_EACH_IN (cpus, int, cpu) {
        size_t place = SEARCH_COUNT(rings->len, i, all[i].cpu < *cpu);
        if (place == rings->len || all[place].cpu != *cpu)
            return *cpu;
    }
    return -1;
}

void perf_ring_read(struct perf_ring *ring, uint64_t time, perf_ring_visitor *visit, void *context)
{
    /* All our events put the time in the same place. */
    const struct perf_event_attr common = perf_attribute(0);
    const uint8_t *data = (const uint8_t *)ring->page + getpagesize();
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->page->data_tail;

    while (tail < head) {
        size_t offset = tail & (ring->size - 1), before_end = ring->size - offset;
        const struct perf_event_header *record = (const void *)(data + offset);
        size_t size = record->size;
        if (size < sizeof *record) {
            tail = head;
            break;
        }
        g_autofree uint8_t *unwrapped = size > before_end ? g_malloc(size) : NULL;
        if (unwrapped) {
            memcpy(unwrapped, record, before_end);
            memcpy(unwrapped + before_end, data, size - before_end);
            record = (const void *)unwrapped;
        }
        struct perf_record decoded = {*record,
                                      .body = cursor_over(record + 1, size - sizeof *record)};
        decoded.time = perf_record_time(&decoded, &common);
        /* A later record waits, because what led to it may be in a ring that we have read. */
        if (decoded.time > time)
            break;
        visit(context, &decoded);
        tail += size;
    }
    __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
}
