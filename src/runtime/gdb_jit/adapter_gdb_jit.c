/*
 * The GDB JIT interface, which LLVM and many others speak. The JIT keeps a list of ELF objects in
 * its memory, headed by `__jit_debug_descriptor`, and calls the empty `__jit_debug_register_code`
 * after each change, for a debugger to stop at. We never stop it; see watcher.h.
 */
#include <errno.h>

#include "base/clock.h"
#include "runtime/gdb_jit/functions.h"
#include "runtime/gdb_jit/stubs.h"
#include "runtime/gdb_jit/warnings.h"
#include "runtime/pins.h"
#include "runtime/timeline.h"

enum {
    MAX_LISTS = 8
};

/* Where a file has the interface's two symbols. Either may be 0. */
struct interface {
    uint64_t descriptor, hook;
};

/* Each file of a process may have a list of its own. */
struct object_list {
    struct interface at;
    struct gdb_jit_watcher *watcher;
    struct gdb_jit_descriptor inherited; /* while there is no watcher: what the parent had */
    struct gdb_jit_beginning beginning;
};

struct gdb_jit {
    struct runtime_process *process;
    struct object_list lists[MAX_LISTS];
    size_t list_count;
    bool has_objects;
    bool is_unwatched_child;
    bool has_ended_unwatched; /* so it may have replaced what it inherited */
    uint64_t last_unknown;    /* when a sample last fell in code that we did not know */
};

extern const struct runtime_adapter adapter_gdb_jit;

static void *find_interface(struct elf_image *file)
{
    struct interface found = {0};
    if (!elf_image_find_symbol(file, "__jit_debug_descriptor", true, &found.descriptor))
        return NULL;
    elf_image_find_symbol(file, "__jit_debug_register_code", true, &found.hook);
    return g_memdup2(&found, sizeof found);
}

static void watch(struct gdb_jit *jit, struct object_list *list)
{
    struct runtime_process *process = jit->process;
    if (!target_read(&process->target, list->at.descriptor, &(char){0}, 1) && errno == EPERM)
        runtime_warn(process->host,
                     "cannot read the memory of process %d, so its JIT's functions have no names; "
                     "let jitscope start it, or allow ptrace (kernel.yama.ptrace_scope=0)",
                     process->target.pid);
    bool is_attaching =
        process->was_running && !jit->is_unwatched_child && !timeline_has_advanced(process);
    list->watcher = gdb_jit_watcher_create(&process->target, list->at.descriptor, is_attaching);
    if (!runtime_options(process->host)->is_snapshot)
        gdb_jit_watcher_start(list->watcher, list->at.hook);
    if (is_attaching)
        return;
    struct gdb_jit_beginning *beginning = &list->beginning;
    beginning->is_readable =
        gdb_jit_descriptor_read(&process->target, list->at.descriptor, &beginning->descriptor);
    beginning->time = clock_now();
}

static void *mapped(G_GNUC_UNUSED void *shared, void *state, struct runtime_process *process,
                    G_GNUC_UNUSED const struct map_entry *entry, const struct mapping *mapping)
{
    const struct interface *own = runtime_file_data(mapping, &adapter_gdb_jit);
    if (!own)
        return state;
    struct interface at = {own->descriptor + mapping->bias,
                           own->hook ? own->hook + mapping->bias : 0};
    struct gdb_jit *jit = state ?: g_new0(struct gdb_jit, 1);
    jit->process = process;
    for (size_t i = 0; i < jit->list_count; i++)
        if (jit->lists[i].at.descriptor == at.descriptor)
            return jit;
    if (jit->list_count < MAX_LISTS) {
        jit->lists[jit->list_count].at = at;
        watch(jit, &jit->lists[jit->list_count++]);
    } else {
        runtime_warn(process->host,
                     "process %d has over %d copies of the GDB JIT interface, so code that is "
                     "registered with the rest has no names",
                     process->target.pid, MAX_LISTS);
    }
    return jit;
}

/* Most children soon exec or exit, so one is watched only once it runs or changes its code. */
static void *fork_state(void *state, struct runtime_process *child)
{
    struct gdb_jit *jit = g_memdup2(state, sizeof *jit);
    jit->process = child;
    jit->is_unwatched_child = true;
    jit->has_ended_unwatched = false;
    for (size_t i = 0; i < jit->list_count; i++) {
        struct object_list *list = &jit->lists[i];
        *list = (struct object_list){.at = list->at};
        gdb_jit_descriptor_read(&child->target, list->at.descriptor, &list->inherited);
    }
    return jit;
}

/* A child lists again what it inherited and still has. That is taken out of `inherited`. */
static bool is_inherited(const struct address_space *space, const struct code *code,
                         GHashTable *inherited)
{
    const struct code *held = inherited ? address_space_code(space, code->address) : NULL;
    return held && held->address == code->address && held->size == code->size &&
           g_strcmp0(held->function.name, code->function.name) == 0 &&
           g_hash_table_remove(inherited, held);
}

static void publish(struct gdb_jit *jit, const struct gdb_jit_change *change, GHashTable *inherited)
{
    const struct address_space *space = &jit->process->space;
    g_autoptr(GPtrArray) codes = gdb_jit_functions_list(change->object);
    for (size_t i = 0; i < codes->len; i++) {
        struct code *code = codes->pdata[i];
        code->load_time = change->time;
        code->is_punctual = change->is_time_exact;
        code->is_ambiguous = change->is_ambiguous;
        /* A damaged object may claim a file's code. */
        const struct mapping *mapping = address_space_mapping(space, code->address);
        if (!(mapping && mapping->elf) && !is_inherited(space, code, inherited))
            runtime_publish(jit->process, code);
    }
    jit->has_objects = true;
}

static void retire(struct gdb_jit *jit, const struct gdb_jit_change *change)
{
    for (size_t i = 0; i < change->object->texts->len; i++) {
        const struct gdb_jit_text *text = gdb_jit_object_text(change->object, i);
        runtime_retire(jit->process, text->address, text->address + text->size, change->time);
    }
}

static void take_changes(struct gdb_jit *jit, struct object_list *list, bool awaits_linking,
                         GHashTable *inherited)
{
    g_autoptr(GArray) changes = gdb_jit_watcher_take(list->watcher, awaits_linking);
    for (size_t i = 0; changes && i < changes->len; i++) {
        const struct gdb_jit_change *change = &g_array_index(changes, struct gdb_jit_change, i);
        if (change->object && change->is_removal)
            retire(jit, change);
        else if (change->object)
            publish(jit, change, inherited);
    }
}

static GHashTable *functions_in(const struct address_space *space)
{
    GHashTable *functions = g_hash_table_new_full(NULL, NULL, image_release, NULL);
    for (const struct range *range = range_map_next(space->codes->map, 0); range;
         range = range_map_next(space->codes->map, range->end))
        if (gdb_jit_functions_text_of(range->value))
            g_hash_table_add(functions, image_retain(range->value));
    return functions;
}

/* No sample of the child has been named yet, so what it has freed loses its names in time. */
static void watch_child(struct gdb_jit *jit)
{
    struct runtime_process *child = jit->process;
    if (!jit->is_unwatched_child)
        return;
    g_autoptr(GHashTable) inherited = functions_in(&child->space);
    for (size_t i = 0; i < jit->list_count; i++) {
        struct object_list *list = &jit->lists[i];
        if (list->watcher)
            continue;
        watch(jit, list);
        take_changes(jit, list, false, inherited);
        jit->has_ended_unwatched |= !list->beginning.is_readable;
    }
    jit->is_unwatched_child = false;
    GHashTableIter freed;
    g_hash_table_iter_init(&freed, inherited);
    for (struct code *code;
         !jit->has_ended_unwatched && g_hash_table_iter_next(&freed, (void **)&code, NULL);)
        runtime_retire(child, code->address, code->address + code->size, child->time);
}

static void poll_lists(void *state)
{
    struct gdb_jit *jit = state;
    /* Such code is read as soon as it is published, and MCJIT relocates after it registers. */
    bool awaits_linking = runtime_options(jit->process->host)->wants_all_code;
    for (size_t i = 0; i < jit->list_count; i++) {
        struct object_list *list = &jit->lists[i];
        struct gdb_jit_descriptor now;
        if (list->watcher)
            take_changes(jit, list, awaits_linking, NULL);
        else if (gdb_jit_descriptor_read(&jit->process->target, list->at.descriptor, &now) &&
                 memcmp(&now, &list->inherited, sizeof now) != 0)
            watch_child(jit);
    }
}

static void list_code(void *state)
{
    struct gdb_jit *jit = state;
    watch_child(jit);
    for (size_t i = 0; i < jit->list_count; i++)
        take_changes(jit, &jit->lists[i], false, NULL);
}

static void find_code(void *state, uint64_t address)
{
    struct gdb_jit *jit = state;
    watch_child(jit);
    jit->last_unknown = jit->process->time;
    if (jit->has_objects)
        gdb_jit_stub_publish(jit->process, address);
}

/* The frame has the name that the child inherited, which may no longer hold. */
static void check_inherited(struct gdb_jit *jit, struct unwind_frame *frame)
{
    struct runtime_process *child = jit->process;
    const struct code *code = code_of(frame->image);
    watch_child(jit);
    if (jit->has_ended_unwatched && !code->is_ambiguous) {
        AUTO(code) copy = gdb_jit_functions_copy_as_ambiguous(code);
        copy->load_time = child->time;
        copy->is_punctual = true;
        runtime_publish(child, copy);
    }
    struct code *held = address_space_code(&child->space, frame->address);
    frame->image = &(held ?: address_space_unknown(&child->space, frame->address))->image;
}

static enum unwind_step step(void *state, struct unwind_walk *walk)
{
    struct gdb_jit *jit = state;
    struct unwind_frame *frame = unwind_current(walk);
    if ((jit->is_unwatched_child || jit->has_ended_unwatched) &&
        gdb_jit_functions_text_of(code_of(frame->image)))
        check_inherited(jit, frame);
    for (size_t i = 0; code_of(frame->image)->kind == CODE_UNKNOWN && i < jit->list_count; i++)
        gdb_jit_beginning_count(&jit->lists[i].beginning, walk->time);
    return gdb_jit_stub_step(walk);
}

/* An object is linked once, and then only unwinders look at it. */
static bool find_pins(G_GNUC_UNUSED void *state, const struct code *code, struct pins *pins)
{
    const struct gdb_jit_text *text = gdb_jit_functions_text_of(code);
    if (!text)
        return false;
    pins->keeps_callee_saved = true;
    if (!text->unlinked)
        pins_refuse(pins, "its JIT gives only names, and not what it depends on");
    for (size_t i = 0; i < text->relocations->len; i++) {
        const struct gdb_jit_relocation *relocation = gdb_jit_text_relocation(text, i);
        pins_add(pins, PIN_SYMBOL, text->address + relocation->offset, relocation->size,
                 relocation->symbol);
    }
    return true;
}

static void finish(void *state, G_GNUC_UNUSED enum runtime_end end)
{
    struct gdb_jit *jit = state;
    for (size_t i = 0; i < jit->list_count; i++) {
        if (jit->lists[i].watcher) {
            take_changes(jit, &jit->lists[i], false, NULL);
            struct gdb_jit_losses losses = gdb_jit_watcher_finish(jit->lists[i].watcher);
            gdb_jit_warn(jit->process, &losses, &jit->lists[i].beginning, jit->last_unknown);
        }
    }
    g_free(jit);
}

const struct runtime_adapter adapter_gdb_jit = {
    .name = "gdb-jit",
    .inspect_file = find_interface,
    .free_file_data = g_free,
    .mapped = mapped,
    .fork = fork_state,
    .poll = poll_lists,
    .find_code = find_code,
    .list_code = list_code,
    .step = step,
    .find_pins = find_pins,
    .finish = finish,
};
