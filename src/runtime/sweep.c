/*
 * Most JITs never say that code is dead, and the kernel does not report unmapping. Code whose
 * addresses are not used again would stay with us for good.
 */
#include "base/clock.h"
#include "base/containers/each.h"
#include "runtime/host_state.h"

enum {
    LEAST_LOADS = 4096
};

static size_t count_code(const struct range_map *codes)
{
    size_t count = 0;
    for (const struct range *range = range_map_next(codes, 0); range;
         range = range_map_next(codes, range->end))
        count++;
    return count;
}

static void retire_gap(struct runtime_process *process, uint64_t start, uint64_t end, uint64_t time)
{
    const struct range *code = range_map_next(process->space.codes->map, start);
    if (start < end && code && code->start < end)
        runtime_retire(process, start, end, time);
}

void runtime_process_sweep(struct runtime_process *process)
{
    struct runtime_process_state *state = process->state;
    if (state->loads < MAX(state->loads_for_sweep, LEAST_LOADS))
        return;
    state->loads = 0;
    state->loads_for_sweep = count_code(process->space.codes->map) / 4;

    /* Only gaps between mappings count, since the list of a process that is ending stops early. */
    uint64_t time = clock_now(), end = 0;
    g_autoptr(GArray) entries = maps_read(process->target.pid);
    FOR_EACH_IN (entries, struct map_entry, entry) {
        retire_gap(process, end, entry->start, time);
        end = entry->end;
    }
}
