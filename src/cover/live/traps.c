#include "cover/live/traps.h"

#include <fcntl.h>

#include "arch/mover.h"
#include "base/containers/each.h"
#include "base/containers/search.h"
#include "base/files/file.h"

struct placed {
    struct trapped_module *module;
    GArray *list;
    uint64_t bias;
};

static void clear_placed(void *placed)
{
    g_array_unref(((struct placed *)placed)->list);
}

static void release_placed(void *placed)
{
    g_rc_box_release_full(placed, clear_placed);
}

void traps_init(struct traps *traps, pid_t pid, const struct traps *parent,
                const struct trap_log *log)
{
    trap_log_add(log,
                 (struct trap_log_entry){TRAP_LOG_BEGIN, pid, .parent = parent ? parent->pid : 0},
                 NULL);
    traps->pid = pid;
    traps->log = log;
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    traps->memory = open(path, O_RDWR | O_CLOEXEC);
    traps->placed = parent ? range_map_copy(parent->placed)
                           : range_map_create(g_rc_box_acquire, release_placed);
    traps->hooks =
        parent ? g_array_copy(parent->hooks) : g_array_new(false, false, sizeof(struct trap));
}

void traps_clear(struct traps *traps)
{
    trap_log_add(traps->log, (struct trap_log_entry){TRAP_LOG_END, .pid = traps->pid}, NULL);
    file_close(&traps->memory);
    range_map_destroy(traps->placed);
    g_array_unref(traps->hooks);
}

static bool write_over(const struct traps *traps, uint64_t address, const uint8_t *bytes)
{
    size_t size = arch_host()->mover->trap_size;
    return pwrite(traps->memory, bytes, size, address) == (ssize_t)size;
}

static struct trap *find_hook(const struct traps *traps, uint64_t address)
{
    FOR_EACH_IN (traps->hooks, struct trap, hook)
        if (hook->address == address)
            return hook;
    return NULL;
}

/* Whether `now` is the trap's instruction, with or without the trap on it. */
static bool holds(const uint8_t *now, const struct trap *trap, bool is_armed)
{
    const struct instruction_mover *mover = arch_host()->mover;
    size_t size = mover->trap_size;
    return memcmp(now, is_armed ? mover->trap : trap->bytes, size) == 0 &&
           memcmp(now + size, trap->bytes + size, trap->size - size) == 0;
}

/* Goes through a copy of the code, since a large program has a million traps. */
static bool switch_all(const struct traps *traps, const struct placed *placed, bool is_on)
{
    const struct instruction_mover *mover = arch_host()->mover;
    const struct trap *all = (const struct trap *)placed->list->data;
    size_t count = placed->list->len;
    uint64_t start = all[0].address, size = all[count - 1].address + all[count - 1].size - start;
    g_autofree uint8_t *code = g_malloc(size);
    if (file_read_at(traps->memory, code, size, start + placed->bias) != size)
        return false;
    size_t strangers = 0;
    bool has_changed = false;
    FOR_EACH_IN (placed->list, struct trap, trap) {
        uint8_t *now = code + (trap->address - start);
        if (is_on && placed->module->hits->data[trap->counter])
            continue;
        if (holds(now, trap, !is_on)) {
            memcpy(now, is_on ? mover->trap : trap->bytes, mover->trap_size);
            has_changed = true;
        } else if (!holds(now, trap, is_on)) {
            strangers++;
        }
    }
    /* Other code may have taken its place, and by chance have a trap's byte where we had one. */
    if (strangers > (is_on ? 0 : count / 2))
        return false;
    return !has_changed || pwrite(traps->memory, code, size, start + placed->bias) == (ssize_t)size;
}

void traps_note(struct traps *traps, struct trapped_module *module, GArray *list, uint64_t bias,
                uint64_t start, uint64_t end)
{
    struct trap_log_entry entry = {
        TRAP_LOG_PLACE, traps->pid, .list = trap_log_list(traps->log, module, list),
        .bias = bias,   start,      end};
    trap_log_add(traps->log, entry, NULL);
    struct placed *placed = g_rc_box_new(struct placed);
    *placed = (struct placed){module, g_array_ref(list), bias};
    range_map_insert(traps->placed, start, end, placed);
    release_placed(placed);
}

bool traps_place(struct traps *traps, struct trapped_module *module, GArray *list, uint64_t bias,
                 uint64_t start, uint64_t end)
{
    if (list->len == 0)
        return true;
    traps_note(traps, module, list, bias, start, end);
    return switch_all(traps, &(struct placed){module, list, bias}, true);
}

void traps_add_hook(struct traps *traps, uint64_t address, enum trap_kind kind)
{
    const struct instruction_mover *mover = arch_host()->mover;
    struct trap hook = {address, kind, .size = mover->trap_size};
    if (file_read_at(traps->memory, hook.bytes, hook.size, address) != hook.size ||
        holds(hook.bytes, &hook, true))
        return;
    trap_log_add(traps->log, (struct trap_log_entry){TRAP_LOG_HOOK, traps->pid, .count = 1}, &hook);
    if (write_over(traps, address, mover->trap))
        g_array_append_val(traps->hooks, hook);
}

bool traps_have_hook(const struct traps *traps, enum trap_kind kind)
{
    FOR_EACH_IN (traps->hooks, struct trap, hook)
        if (hook->counter == kind)
            return true;
    return false;
}

void traps_switch_hook(struct traps *traps, uint64_t address, bool is_on)
{
    const struct trap *hook = find_hook(traps, address);
    if (hook)
        write_over(traps, address, is_on ? arch_host()->mover->trap : hook->bytes);
}

void traps_forget(struct traps *traps, uint64_t start, uint64_t end)
{
    trap_log_add(traps->log,
                 (struct trap_log_entry){TRAP_LOG_FORGET, traps->pid, .start = start, end}, NULL);
    range_map_remove(traps->placed, start, end);
    for (size_t i = traps->hooks->len; i-- > 0;)
        if (g_array_index(traps->hooks, struct trap, i).address - start < end - start)
            g_array_remove_index_fast(traps->hooks, i);
}

void traps_lift(const struct traps *traps, uint64_t start, uint64_t end)
{
    for (const struct range *range = range_map_next(traps->placed, start);
         range && range->start < end; range = range_map_next(traps->placed, range->end))
        switch_all(traps, range->value, false);
    FOR_EACH_IN (traps->hooks, struct trap, hook)
        if (hook->address - start < end - start)
            write_over(traps, hook->address, hook->bytes);
}

void traps_remove(struct traps *traps, uint64_t start, uint64_t end)
{
    traps_lift(traps, start, end);
    for (const struct range *range;
         (range = range_map_next(traps->placed, start)) && range->start < end;)
        range_map_remove(traps->placed, range->start, range->end);
    traps_forget(traps, start, end);
}

void traps_abandon(struct traps *traps)
{
    for (const struct range *range = range_map_next(traps->placed, 0); range;
         range = range_map_next(traps->placed, range->end))
        ((struct placed *)range->value)->module->was_abandoned = true;
    traps_remove(traps, 0, UINT64_MAX);
}

static const struct trap *count_hit(const struct traps *traps, uint64_t address)
{
    const struct range *range = range_map_find(traps->placed, address);
    if (!range)
        return NULL;
    const struct placed *placed = range->value;
    const struct trap *all = (const struct trap *)placed->list->data;
    size_t index = SEARCH_COUNT(placed->list->len, i, all[i].address + placed->bias < address);
    if (index == placed->list->len || all[index].address + placed->bias != address)
        return NULL;
    placed->module->hits->data[all[index].counter] = 1;
    return &all[index];
}

enum trap_kind traps_take(struct traps *traps, uint64_t address)
{
    const struct trap *trap = count_hit(traps, address);
    const struct trap *hook = find_hook(traps, address);
    if (hook)
        return hook->counter;
    return trap && write_over(traps, address, trap->bytes) ? TRAP_REACHED : TRAP_FOREIGN;
}
