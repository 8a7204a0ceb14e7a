#include "sampler/perf/probe.h"

#include "sampler/perf/breakpoint.h"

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
    struct perf_probe probe = {.attribute = perf_attribute(0)};
    probe.attribute.sample_type |= PERF_SAMPLE_REGS_USER;
    probe.attribute.sample_regs_user = arch_host()->perf_registers;
    perf_breakpoint_describe(&probe.attribute, address);
    return perf_ring_open(&probe.ring, &probe.attribute, tid, RING_SIZE)
               ? g_memdup2(&probe, sizeof probe)
               : NULL;
}

void perf_probe_close(struct perf_probe *probe)
{
    perf_ring_clear(&probe->ring);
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
