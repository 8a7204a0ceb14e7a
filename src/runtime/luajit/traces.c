#include "runtime/luajit/traces.h"

#include <string.h>

#include "base/clock.h"
#include "runtime/luajit/trace_code.h"

enum {
    MAX_UNIVERSES = 256,
    MAX_TRACES = 1 << 16,
    STATE_BYTES = 4096, /* the table is this near to the main thread, and to the dispatch table */
    SEARCH_STEP = 1 << 18,
    MAX_SEARCHED_BYTES = 128 << 20,
};

struct slot {
    uint64_t address;  /* of the GCtrace */
    struct code *code; /* NULL while it is being recorded */
};

struct universe {
    uint64_t near;  /* the table lies within STATE_BYTES above this */
    uint64_t table; /* 0 until it has a trace to be known by */
    GArray *slots;  /* by number */
};

struct luajit_traces {
    struct runtime_process *process;
    struct luajit_functions *functions;
    GArray *universes;
};

static void clear_slot(void *slot)
{
    image_release(((struct slot *)slot)->code);
}

static void clear_universe(void *universe)
{
    g_array_unref(((struct universe *)universe)->slots);
}

static struct universe *universe_at(const struct luajit_traces *traces, size_t index)
{
    return &g_array_index(traces->universes, struct universe, index);
}

struct luajit_traces *luajit_traces_create(struct runtime_process *process,
                                           struct luajit_functions *functions)
{
    struct luajit_traces *traces = g_new(struct luajit_traces, 1);
    *traces = (struct luajit_traces){process, functions,
                                     g_array_new(false, false, sizeof(struct universe))};
    g_array_set_clear_func(traces->universes, clear_universe);
    return traces;
}

void luajit_traces_destroy(struct luajit_traces *traces)
{
    g_array_unref(traces->universes);
    g_free(traces);
}

static bool add_universe(struct luajit_traces *traces, uint64_t near, uint64_t table)
{
    for (size_t i = 0; i < traces->universes->len; i++) {
        const struct universe *known = universe_at(traces, i);
        if (table ? table - known->near < STATE_BYTES
                  : known->table - near < STATE_BYTES || known->near == near)
            return false;
    }
    if (traces->universes->len == MAX_UNIVERSES)
        return false;
    struct universe universe = {near, table, g_array_new(false, true, sizeof(struct slot))};
    g_array_set_clear_func(universe.slots, clear_slot);
    g_array_append_val(traces->universes, universe);
    return true;
}

void luajit_traces_inherit(struct luajit_traces *traces, const struct luajit_traces *parent)
{
    for (size_t i = 0; i < parent->universes->len; i++)
        add_universe(traces, universe_at(parent, i)->near, universe_at(parent, i)->table);
}

static bool read_trace(const struct target *target, uint64_t address, size_t number,
                       struct luajit_trace *trace)
{
    return address && target_read(target, address, trace, sizeof *trace) &&
           trace->type == LUAJIT_TRACE && trace->number == number && trace->code_size > 0 &&
           trace->start_pc > trace->prototype;
}

/* The addresses of its traces, or NULL. */
static uint64_t *read_table(const struct target *target, const struct luajit_trace_table *table)
{
    if (table->size < 2 || table->size > MAX_TRACES || table->first_free > table->size)
        return NULL;
    g_autofree uint64_t *addresses = g_new(uint64_t, table->size);
    return target_read(target, table->traces, addresses, table->size * sizeof *addresses)
               ? g_steal_pointer(&addresses)
               : NULL;
}

/* Its place in the compiler's state differs between releases, but its traces know their numbers. */
static uint64_t find_table(const struct target *target, uint64_t near)
{
    uint8_t state[STATE_BYTES];
    struct luajit_trace_table table;
    size_t size = target_read_some(target, near, state, sizeof state);
    for (size_t at = 0; at + sizeof table <= size; at += sizeof(uint64_t)) {
        memcpy(&table, state + at, sizeof table);
        g_autofree uint64_t *addresses = read_table(target, &table);
        size_t number = 1;
        while (addresses && number < table.size - 1 && !addresses[number])
            number++;
        if (addresses && read_trace(target, addresses[number], number, &(struct luajit_trace){0}))
            return near + at;
    }
    return 0;
}

bool luajit_traces_adopt(struct luajit_traces *traces, uint64_t dispatch)
{
    uint64_t near = dispatch - STATE_BYTES;
    for (size_t i = 0; i < traces->universes->len; i++)
        if (universe_at(traces, i)->table - near < STATE_BYTES)
            return false;
    uint64_t table = dispatch % sizeof(uint64_t) ? 0 : find_table(&traces->process->target, near);
    return table && add_universe(traces, near, table);
}

static void search_bytes(struct luajit_traces *traces, uint64_t address, const uint8_t *bytes,
                         size_t size)
{
    struct luajit_thread thread;
    for (size_t at = 0; at + sizeof thread <= size; at += sizeof(uint64_t)) {
        memcpy(&thread, bytes + at, sizeof thread);
        if (thread.global == address + at + LUAJIT_THREAD_SIZE && thread.type == LUAJIT_THREAD)
            add_universe(traces, address + at, 0);
    }
}

bool luajit_traces_search(struct luajit_traces *traces)
{
    const struct target *target = &traces->process->target;
    g_autoptr(GArray) entries = maps_read(target->pid);
    g_autofree uint8_t *bytes = g_malloc(SEARCH_STEP + sizeof(struct luajit_thread));
    size_t searched = 0;
    /* The heap grows downwards, so the oldest objects are at the top. */
    for (size_t i = entries->len; i-- > 0;) {
        const struct map_entry *entry = &g_array_index(entries, struct map_entry, i);
        if (entry->executable || (*entry->path && !g_str_equal(entry->path, "[heap]")))
            continue;
        for (uint64_t end = entry->end; end > entry->start && searched < MAX_SEARCHED_BYTES;) {
            uint64_t start = end - MIN(SEARCH_STEP, end - entry->start);
            size_t size = MIN(end + sizeof(struct luajit_thread), entry->end) - start;
            if (!target_read(target, start, bytes, size))
                break;
            search_bytes(traces, start, bytes, size);
            searched += size;
            end = start;
        }
    }
    return traces->universes->len > 0;
}

static bool is_same_trace(const struct code *code, const struct luajit_trace *trace)
{
    const struct luajit_trace *known = luajit_trace_of(code);
    return known && known->code == trace->code && known->code_size == trace->code_size &&
           known->start_pc == trace->start_pc && known->number == trace->number;
}

static bool is_stale(const struct target *target, const struct slot *slot, size_t number)
{
    struct luajit_trace trace;
    return slot->code && !(read_trace(target, slot->address, number, &trace) &&
                           is_same_trace(slot->code, &trace));
}

/* A flush takes every trace, so if the first is still itself, equal addresses mean equal traces. */
static void retire_gone(struct luajit_traces *traces, struct universe *universe,
                        const uint64_t *addresses, size_t count, bool is_thorough)
{
    bool is_first = true;
    for (size_t number = 1; number < universe->slots->len; number++) {
        struct slot *slot = &g_array_index(universe->slots, struct slot, number);
        bool is_gone =
            number >= count || addresses[number] != slot->address ||
            ((is_thorough || is_first) && is_stale(&traces->process->target, slot, number));
        is_first &= is_gone || !slot->code;
        if (is_gone && slot->code)
            runtime_retire(traces->process, slot->code->address,
                           slot->code->address + slot->code->size, clock_now());
        if (is_gone || (is_thorough && !slot->code)) {
            clear_slot(slot);
            *slot = (struct slot){0};
        }
    }
}

static struct code *publish(struct luajit_traces *traces, const struct luajit_trace *trace,
                            bool is_old)
{
    struct runtime_process *process = traces->process;
    const struct range *held = range_map_next(process->space.codes->map, trace->code);
    bool is_free = !held || held->start >= trace->code + trace->code_size;
    if (!is_free && is_old && is_same_trace(held->value, trace))
        return image_retain(held->value); /* inherited */
    const struct mapping *mapping = address_space_mapping(&process->space, trace->code);
    struct code *code = mapping && mapping->elf
                            ? NULL
                            : luajit_trace_create_code(trace, &process->target, traces->functions);
    if (code) {
        code->load_time = !is_free                         ? clock_now()
                          : is_old && process->was_running ? 0
                                                           : process->time;
        runtime_publish(process, code);
    }
    return code;
}

/* Returns false when the universe has been closed. */
static bool refresh_universe(struct luajit_traces *traces, struct universe *universe,
                             bool is_thorough)
{
    const struct target *target = &traces->process->target;
    if (!universe->table && !(universe->table = find_table(target, universe->near)))
        return true;
    struct luajit_trace_table table = {0};
    bool is_open = target_read(target, universe->table, &table, sizeof table);
    g_autofree uint64_t *addresses = read_table(target, &table);
    if (is_open && !addresses)
        return true; /* it may be growing */
    bool is_old = universe->slots->len == 0;
    retire_gone(traces, universe, addresses, addresses ? table.size : 0, is_thorough);
    if (!addresses)
        return false;

    g_array_set_size(universe->slots, table.size);
    for (size_t number = 1; number < table.size; number++) {
        struct slot *slot = &g_array_index(universe->slots, struct slot, number);
        struct luajit_trace trace;
        if (slot->address == addresses[number])
            continue;
        slot->address = addresses[number];
        if (read_trace(target, slot->address, number, &trace))
            slot->code = publish(traces, &trace, is_old);
    }
    return true;
}

void luajit_traces_refresh(struct luajit_traces *traces, bool is_thorough)
{
    for (size_t i = traces->universes->len; i-- > 0;)
        if (!refresh_universe(traces, universe_at(traces, i), is_thorough))
            g_array_remove_index_fast(traces->universes, i);
}
