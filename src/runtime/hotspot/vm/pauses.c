#include "runtime/hotspot/vm/pauses.h"

#include "base/clock.h"
#include "runtime/hotspot/vm/settings.h"

#define COUNTERS_OF(n) \
    "sun.gc.collector." #n ".invocations", "sun.gc.collector." #n ".time", \
        "sun.gc.collector." #n ".lastEntryTime", "sun.gc.collector." #n ".lastExitTime", \
        "sun.gc.collector." #n ".name"

enum {
    NUMBERS = 4,
    NAME = NUMBERS,
};

static size_t read_collectors(const struct hotspot_pauses *pauses, const struct hotspot_vm *vm,
                              struct hotspot_collector *collectors)
{
    return remote_memory_read_each(vm->memory, (const uint64_t *)pauses->addresses,
                                   pauses->count * NUMBERS, sizeof(uint64_t), collectors) /
           NUMBERS;
}

/* They appear while the VM starts, or never. */
static void search(struct hotspot_pauses *pauses, const struct hotspot_vm *vm)
{
    static const char *const names[] = {COUNTERS_OF(0),         COUNTERS_OF(1),
                                        COUNTERS_OF(2),         "sun.rt.safepoints",
                                        "sun.rt.safepointTime", "sun.rt.vmInitDoneTime"};
    uint64_t found[G_N_ELEMENTS(names)] = {0};
    hotspot_jstat_find(vm, names, G_N_ELEMENTS(names), found);
    pauses->search_interval += pauses->search_interval + 8 * MILLISECOND;
    pauses->next_search = clock_now() + pauses->search_interval;
    if (!hotspot_read_word(vm, found[G_N_ELEMENTS(names) - 1]))
        return;
    pauses->next_search = pauses->vm_start = UINT64_MAX;
    memcpy(pauses->safepoint_addresses, &found[G_N_ELEMENTS(names) - 3],
           sizeof pauses->safepoint_addresses);
    for (size_t i = 0; i < HOTSPOT_COLLECTORS; i++) {
        const uint64_t *own = &found[i * (NUMBERS + 1)];
        g_autofree char *name = hotspot_read_label(vm, own[NAME]);
        if (!name)
            continue;
        pauses->names[pauses->count] = g_intern_string(name);
        memcpy(pauses->addresses[pauses->count++], own, sizeof pauses->addresses[0]);
    }
}

static bool read_safepoints(const struct hotspot_pauses *pauses, const struct hotspot_vm *vm,
                            uint64_t numbers[2])
{
    return pauses->safepoint_addresses[0] &&
           remote_memory_read_each(vm->memory, pauses->safepoint_addresses, 2, sizeof *numbers,
                                   numbers) == 2;
}

/* One is counted when it begins, and timed when it ends. */
static void mark_safepoints(struct hotspot_pauses *pauses, const struct hotspot_vm *vm,
                            struct runtime_process *process)
{
    uint64_t next[2], *last = pauses->safepoints, now = clock_now();
    if (!read_safepoints(pauses, vm, next) || next[0] < last[0] || next[1] <= last[1] ||
        next[1] - last[1] > now)
        return;
    runtime_mark(process, &(struct runtime_marker){MARKER_SAFEPOINT, now - (next[1] - last[1]),
                                                   next[1] - last[1],
                                                   .count = MIN(next[0] - last[0], INT32_MAX)});
    memcpy(last, next, sizeof next);
}

void hotspot_pauses_poll(struct hotspot_pauses *pauses, const struct hotspot_vm *vm,
                         struct runtime_process *process)
{
    if (clock_now() >= pauses->next_search) {
        search(pauses, vm);
        if (process->was_running) {
            read_collectors(pauses, vm, pauses->marked);
            read_safepoints(pauses, vm, pauses->safepoints);
        }
    }
    mark_safepoints(pauses, vm, process);
    struct hotspot_collector collectors[HOTSPOT_COLLECTORS];
    size_t count = read_collectors(pauses, vm, collectors);
    uint64_t now = clock_now();
    for (size_t i = 0; i < count; i++) {
        const struct hotspot_collector *last = &pauses->marked[i], *next = &collectors[i];
        bool is_over = next->last_exit > next->last_entry && next->time > last->time;
        if (next->invocations <= last->invocations || !is_over || next->last_exit > now)
            continue;
        pauses->vm_start = MIN(pauses->vm_start, now - next->last_exit);
        uint64_t duration = MIN(next->time - last->time, next->last_exit);
        runtime_mark(process, &(struct runtime_marker){
                                  MARKER_COLLECTED, pauses->vm_start + next->last_exit - duration,
                                  duration, MIN(next->invocations - last->invocations, INT32_MAX),
                                  .detail = pauses->names[i]});
        pauses->marked[i] = *next;
    }
}
