#include "runtime/hotspot/code/stubs.h"

#include "base/containers/range_map.h"
#include "target/remote_memory.h"

enum {
    MAX_PIECES = 4096
};

/* A StubCodeDesc, which the tables leave out. */
struct routine {
    uint64_t next, group, name, start, end;
};

/* In JDK 8 it has a number after its name. */
static bool read_routine(const struct hotspot_vm *vm, uint64_t address, struct routine *routine)
{
    if (!hotspot_copy(vm, address, routine, sizeof *routine))
        return false;
    if (vm->version == 8) {
        routine->start = routine->end;
        routine->end = hotspot_read_word(vm, address + sizeof *routine);
    }
    return true;
}

static void add_piece(struct hotspot_stubs *stubs, struct extent extent, const char *name)
{
    char *shared = g_ref_string_new(name);
    range_map_insert(stubs->pieces, extent.start, extent.end, shared);
    g_ref_string_release(shared);
}

/* JDK 26 and 27 each wrap the name in other words. */
static char *read_routine_name(const struct hotspot_vm *vm, uint64_t address)
{
    const char *prefix = "Stub Generator ";
    g_autofree char *name = hotspot_read_label(vm, address);
    if (name && g_str_has_prefix(name, prefix) && g_str_has_suffix(name, "_stub"))
        return g_strndup(name + strlen(prefix), strrchr(name, '_') - name - strlen(prefix));
    const char *suffix = name ? strstr(name, "_stub (stub gen)") : NULL;
    return suffix ? g_strndup(name, suffix - name) : g_steal_pointer(&name);
}

static void read_routines(struct hotspot_stubs *stubs, const struct hotspot_vm *vm)
{
    if (!stubs->has_looked_for_list)
        stubs->list = hotspot_locate(vm, "_ZN12StubCodeDesc5_listE");
    stubs->has_looked_for_list = true;

    uint64_t head = hotspot_read_word(vm, stubs->list), known = stubs->newest;
    struct routine routine = {.next = head};
    for (int i = 0; i < MAX_PIECES && routine.next != known; i++) {
        if (!read_routine(vm, routine.next, &routine))
            return;
        g_autofree char *name = read_routine_name(vm, routine.name);
        if (name && routine.start < routine.end)
            add_piece(stubs, (struct extent){routine.start, routine.end}, name);
        else if (i == 0)
            head = routine.next; /* it is being generated */
    }
    stubs->newest = head;
}

static void read_codelets(struct hotspot_stubs *stubs, const struct hotspot_vm *vm)
{
    const struct hotspot_layout *layout = &vm->layout;
    uint64_t queue = hotspot_read_static(vm, layout->interpreter_queue);
    uint64_t start = hotspot_read(vm, queue, layout->queue_buffer);
    uint64_t size = hotspot_read(vm, queue, layout->queue_end);
    struct remote_memory *memory = vm->memory;
    remote_memory_forget(memory);
    for (int i = 0; i < MAX_PIECES && stubs->interpreter_read < size; i++) {
        uint64_t codelet = start + stubs->interpreter_read;
        uint64_t length = remote_memory_number(memory, codelet + layout->codelet_size.offset, 4);
        g_autofree char *name =
            remote_memory_follow(memory, codelet + layout->codelet_description.offset);
        if (!name || length < layout->size_of.codelet || length > size)
            return;
        add_piece(stubs, (struct extent){codelet, codelet + length}, name);
        stubs->interpreter_read += length;
    }
}

static void *retain_name(void *name)
{
    return g_ref_string_acquire(name);
}

static void release_name(void *name)
{
    g_ref_string_release(name);
}

const char *hotspot_stubs_find(struct hotspot_stubs *stubs, const struct hotspot_vm *vm,
                               bool is_interpreter, uint64_t address, struct extent *extent)
{
    if (!stubs->pieces)
        stubs->pieces = range_map_create(retain_name, release_name);
    if (!range_map_find(stubs->pieces, address))
        (is_interpreter ? read_codelets : read_routines)(stubs, vm);

    for (const struct range *piece = range_map_next(stubs->pieces, extent->start);
         piece && piece->start < extent->end; piece = range_map_next(stubs->pieces, piece->end)) {
        if (piece->end <= address) {
            extent->start = piece->end;
        } else if (piece->start > address) {
            extent->end = piece->start;
        } else {
            *extent =
                (struct extent){MAX(piece->start, extent->start), MIN(piece->end, extent->end)};
            return piece->value;
        }
    }
    return NULL;
}

void hotspot_stubs_clear(struct hotspot_stubs *stubs)
{
    g_clear_pointer(&stubs->pieces, range_map_destroy);
}
