#include "base/clock.h"
#include "base/text.h"
#include "code/elf/loader.h"
#include "code/moved_text.h"
#include "runtime/host_state.h"
#include "runtime/timeline.h"

#define RESCAN_INTERVAL (250 * MILLISECOND)

/* Runs the statement with `adapter` and `state` set, for each adapter that has the function. */
#define FOR_EACH_ACTIVE(process, function) \
    for (const struct runtime_adapter *const *slot = runtime_adapters, *adapter; \
         (adapter = *slot); slot++) \
        for (void *state = (process)->state->adapters[slot - runtime_adapters]; \
             state && adapter->function; state = NULL)

static struct runtime_process *allocate(struct runtime_host *host, const struct target *target,
                                        uint64_t time)
{
    struct runtime_process *process = g_new(struct runtime_process, 1);
    *process =
        (struct runtime_process){.host = host, .target = *target, .start_time = time, .time = time};
    process->memory = remote_memory_create(&process->target);
    process->state = g_new0(struct runtime_process_state, 1);
    process->state->timeline = timeline_create();
    return process;
}

struct runtime_process *runtime_process_create(struct runtime_host *host,
                                               const struct target *target, uint64_t time)
{
    struct runtime_process *process = allocate(host, target, time);
    address_space_init(&process->space, &process->target);
    return process;
}

struct runtime_process *runtime_process_attach(struct runtime_host *host,
                                               const struct target *target)
{
    struct runtime_process *process = runtime_process_create(host, target, clock_now());
    process->was_running = true;
    runtime_process_rescan(process);
    runtime_process_poll(process);
    return process;
}

struct runtime_process *runtime_process_fork(struct runtime_process *parent, pid_t pid,
                                             uint64_t time)
{
    runtime_process_advance(parent, time);
    struct target target = parent->target;
    target.pid = target.own_pid = pid;
    target.start_time = time;
    target_refresh(&target);
    struct runtime_process *child = allocate(parent->host, &target, time);
    child->was_running = parent->was_running;
    address_space_init_fork(&child->space, &child->target, &parent->space);
    FOR_EACH_ACTIVE (parent, fork)
        child->state->adapters[slot - runtime_adapters] = adapter->fork(state, child);
    return child;
}

static void warn_of_damaged_tables(struct runtime_process *process)
{
    const struct address_space *space = &process->space;
    if (!space->damaged_tables)
        return;
    g_autofree char *name = text_printable(space->first_damaged, strlen(space->first_damaged));
    runtime_warn(process->host,
                 "unwind tables that are damaged or of an unknown form, first in %s: %s; callers "
                 "there may be guessed, so check what wrote them",
                 name, TEXT_COUNT(space->damaged_tables));
}

static void warn_of_wrong_frames(struct runtime_process *process)
{
    const char *function = process->space.first_wrong_frame;
    g_autofree char *name = function ? text_printable(function, strlen(function)) : NULL;
    if (name)
        runtime_warn(process->host,
                     "frames are not as their JIT or plug-in describes them, first in %s; callers "
                     "there are guessed from the instructions, so mend the description",
                     name);
}

static void find_remains(struct runtime_process *process)
{
    void **states = process->state->adapters;
    for (size_t i = 0; runtime_adapters[i]; i++)
        if (!states[i] && runtime_adapters[i]->find_remains)
            states[i] = runtime_adapters[i]->find_remains(process->host->shared[i], process);
}

void runtime_process_destroy(struct runtime_process *process, enum runtime_end end)
{
    if (end == RUNTIME_EXITED)
        find_remains(process);
    runtime_process_poll(process);
    runtime_process_advance(process, UINT64_MAX);
    FOR_EACH_ACTIVE (process, finish) {
        adapter->finish(state, end);
        process->state->adapters[slot - runtime_adapters] = NULL;
    }
    warn_of_damaged_tables(process);
    warn_of_wrong_frames(process);
    if (end == RUNTIME_LEFT && !process->was_running)
        g_array_append_val(process->host->left_pids, process->target.pid);
    timeline_destroy(process->state->timeline);
    address_space_clear(&process->space);
    elf_loader_trim(process->host->loader);
    remote_memory_destroy(process->memory);
    g_free(process->state);
    g_free(process);
}

void *runtime_state_of(const struct runtime_process *process, const struct runtime_adapter *adapter)
{
    for (size_t i = 0; runtime_adapters[i]; i++)
        if (runtime_adapters[i] == adapter)
            return process->state->adapters[i];
    return NULL;
}

static void inspect(struct elf_image *file)
{
    file->is_inspected = true;
    for (const struct runtime_adapter *const *slot = runtime_adapters; *slot; slot++) {
        void *data = (*slot)->inspect_file ? (*slot)->inspect_file(file) : NULL;
        if (data)
            g_datalist_set_data_full(&file->runtime_data, (*slot)->name, data,
                                     (*slot)->free_file_data);
    }
}

void *runtime_file_data(const struct mapping *mapping, const struct runtime_adapter *adapter)
{
    if (mapping->elf && !mapping->elf->is_inspected)
        inspect(mapping->elf);
    return mapping->elf ? g_datalist_get_data(&mapping->elf->runtime_data, adapter->name) : NULL;
}

void runtime_process_map(struct runtime_process *process, const struct map_entry *entry)
{
    struct runtime_host *host = process->host;
    struct elf_image *elf = elf_loader_load(host->loader, &process->target, entry);
    const struct mapping *replaced = address_space_mapping(&process->space, entry->start);
    process->state->may_have_moved_text |= !elf && replaced && replaced->elf;
    const struct mapping *mapping = address_space_map(&process->space, entry, elf);
    void **states = process->state->adapters;
    for (size_t i = 0; mapping && runtime_adapters[i]; i++)
        if (runtime_adapters[i]->mapped)
            states[i] =
                runtime_adapters[i]->mapped(host->shared[i], states[i], process, entry, mapping);
}

void runtime_process_rescan(struct runtime_process *process)
{
    uint64_t began = clock_now();
    g_autoptr(GArray) entries = maps_read(process->target.pid);
    for (size_t i = 0; i < entries->len; i++) {
        const struct map_entry *entry = &g_array_index(entries, struct map_entry, i);
        if (entry->executable && (!address_space_mapping(&process->space, entry->start) ||
                                  !address_space_mapping(&process->space, entry->end - 1)))
            runtime_process_map(process, entry);
    }
    /* Reading the list holds up the program's own mmap calls. */
    uint64_t now = clock_now();
    process->state->next_rescan = now + MAX(RESCAN_INTERVAL, 100 * (now - began));
}

void runtime_process_poll(struct runtime_process *process)
{
    remote_memory_forget(process->memory);
    FOR_EACH_ACTIVE (process, poll)
        adapter->poll(state);
}

void runtime_process_advance(struct runtime_process *process, uint64_t time)
{
    address_space_collect(&process->space);
    process->time = MAX(process->time, time);
    timeline_advance(process);
}

void runtime_process_list_code(struct runtime_process *process)
{
    runtime_process_poll(process);
    runtime_process_advance(process, clock_now());
    FOR_EACH_ACTIVE (process, list_code)
        adapter->list_code(state);
    runtime_process_advance(process, clock_now());
}

bool runtime_process_keep_in_place(struct runtime_process *process, const struct code *code,
                                   GError **error)
{
    FOR_EACH_ACTIVE (process, keep_in_place)
        if (!adapter->keep_in_place(state, code, error))
            return false;
    return true;
}

char *runtime_process_thread_name(struct runtime_process *process, pid_t tid)
{
    FOR_EACH_ACTIVE (process, thread_name) {
        char *name = adapter->thread_name(state, tid);
        if (name)
            return name;
    }
    return NULL;
}

static void discover(void *context, uint64_t address)
{
    struct runtime_process *process = context;
    if (timeline_look_ahead(process, address))
        return;
    /* The kernel does not report mremap, and may have lost a report. */
    const struct mapping *mapping = address_space_mapping(&process->space, address);
    if (!mapping && process->time >= process->state->next_rescan) {
        runtime_process_rescan(process);
        mapping = address_space_mapping(&process->space, address);
    }
    if (mapping && !mapping->elf &&
        (process->state->may_have_moved_text ||
         (process->was_running && !process->state->has_sought_moved_text))) {
        process->state->may_have_moved_text = false;
        process->state->has_sought_moved_text = true;
        moved_text_restore(&process->space, process->host->loader);
        mapping = address_space_mapping(&process->space, address);
    }
    if (!mapping || mapping->elf)
        return;
    FOR_EACH_ACTIVE (process, find_code) {
        adapter->find_code(state, address);
        if (address_space_code(&process->space, address))
            return;
    }
    if (!timeline_look_ahead(process, address))
        timeline_note_unknown(process, address);
}

static enum unwind_step step(void *context, struct unwind_walk *walk)
{
    const struct runtime_process *process = context;
    FOR_EACH_ACTIVE (process, step) {
        enum unwind_step result = adapter->step(state, walk);
        if (result != UNWIND_DECLINED)
            return result;
    }
    return UNWIND_DECLINED;
}

static enum unwind_step leave_stack(void *context, struct unwind_walk *walk)
{
    const struct runtime_process *process = context;
    enum unwind_step result = UNWIND_DECLINED;
    FOR_EACH_ACTIVE (process, leave_stack)
        result = result == UNWIND_DECLINED ? adapter->leave_stack(state, walk) : result;
    return result;
}

struct script_reader *runtime_process_script_reader(struct runtime_process *process,
                                                    const GArray *frames)
{
    struct script_reader *reader = NULL;
    FOR_EACH_ACTIVE (process, script_reader)
        reader = reader ?: adapter->script_reader(state, frames);
    return reader;
}

void runtime_process_splice(struct runtime_process *process, GArray *frames, struct cursor script)
{
    FOR_EACH_ACTIVE (process, splice)
        adapter->splice(state, frames, script);
}

struct allocation_sampler *runtime_process_allocation_sampler(struct runtime_process *process,
                                                              GError **error)
{
    FOR_EACH_ACTIVE (process, allocation_sampler)
        return adapter->allocation_sampler(state, error);
    return NULL;
}

struct lock_reader *runtime_process_lock_reader(struct runtime_process *process)
{
    FOR_EACH_ACTIVE (process, lock_reader)
        return adapter->lock_reader(state);
    return NULL;
}

static struct code *find_edited(void *context, struct unwind_walk *walk)
{
    const struct runtime_process *process = context;
    struct code *edited = NULL;
    FOR_EACH_ACTIVE (process, find_edited)
        edited = edited ?: adapter->find_edited(state, walk);
    return edited;
}

struct unwind_walk runtime_process_walk(struct runtime_process *process)
{
    bool has_edits = false;
    FOR_EACH_ACTIVE (process, find_edited)
        has_edits = true;
    return (struct unwind_walk){
        .arch = arch_host(),
        .space = &process->space,
        .hooks = {discover, step, process, has_edits ? find_edited : NULL, leave_stack},
        .time = process->time,
    };
}
