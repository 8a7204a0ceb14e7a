#include "sampler/perf/probe.h"

#include <linux/hw_breakpoint.h>
#include <sys/mman.h>

#include "base/files/file.h"

enum {
    RING_SIZE = 64 << 10
};

struct perf_probe {
    struct perf_event_attr attribute;
    struct perf_ring ring;
};

struct draining {
    const struct perf_probe *probe;
    GArray *hits;
    uint64_t lost;
};

struct perf_probe *perf_probe_open(pid_t tid, uint64_t address)
{
    struct perf_event_attr attribute = perf_attribute(0);
    attribute.type = PERF_TYPE_BREAKPOINT;
    attribute.bp_type = HW_BREAKPOINT_X;
    attribute.bp_addr = address;
    attribute.bp_len = sizeof(long);
    attribute.sample_period = 1;
    attribute.sample_type |= PERF_SAMPLE_REGS_USER;
    attribute.sample_regs_user = arch_host()->perf_registers;
    attribute.disabled = false;
    AUTO_CLOSE int fd = perf_open(&attribute, tid, -1);
    void *page =
        fd < 0 ? MAP_FAILED
               : mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return NULL;
    struct perf_probe probe = {attribute, {-1, g_steal_fd(&fd), page, RING_SIZE}};
    return g_memdup2(&probe, sizeof probe);
}

void perf_probe_close(struct perf_probe *probe)
{
    munmap(probe->ring.page, getpagesize() + probe->ring.size);
    close(probe->ring.fd);
    g_free(probe);
}

static void take_record(void *context, const struct perf_record *record)
{
    struct draining *draining = context;
    const struct perf_event_attr *attribute = &draining->probe->attribute;
    struct perf_sample sample;
    struct perf_probe_hit hit = {.time = record->time};
    if (record->header.type == PERF_RECORD_LOST)
        draining->lost += perf_record_lost(record);
    else if (record->header.type == PERF_RECORD_SAMPLE &&
             perf_sample_read(&sample, record, attribute) &&
             perf_sample_registers(&sample, attribute, arch_host(), &hit.registers))
        g_array_append_val(draining->hits, hit);
}

uint64_t perf_probe_drain(struct perf_probe *probe, GArray *hits)
{
    struct draining draining = {probe, .hits = hits};
    perf_ring_read(&probe->ring, UINT64_MAX, take_record, &draining);
    return draining.lost;
}
