/*
 * The GDB JIT interface, which LLVM and many others speak. The JIT keeps a list of ELF objects in
 * its memory, headed by `__jit_debug_descriptor`, and calls the empty `__jit_debug_register_code`
 * after each change, for a debugger to stop at. We never stop it; see watcher.h.
 */
#include <errno.h>

#include "base/text.h"
#include "runtime/gdb_jit/functions.h"
#include "runtime/gdb_jit/watcher.h"
#include "runtime/pins.h"

enum {
    MAX_LISTS = 8,
    STUB_SIZE = 6,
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
};

struct gdb_jit {
    struct runtime_process *process;
    struct object_list lists[MAX_LISTS];
    size_t list_count;
    bool has_objects;
    uint64_t last_unknown; /* when a sample last fell in code that we did not know */
};

static bool start(G_GNUC_UNUSED struct runtime_host *host, void **interfaces,
                  G_GNUC_UNUSED GError **error)
{
    *interfaces = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return true;
}

static void stop(void *interfaces)
{
    g_hash_table_unref(interfaces);
}

/* Every process maps the same few files, so the answers are kept by build id. */
static struct interface find_interface(GHashTable *interfaces, struct elf_image *elf)
{
    const struct interface *known =
        elf->build_id ? g_hash_table_lookup(interfaces, elf->build_id) : NULL;
    if (known)
        return *known;
    struct interface found = {0};
    if (elf_image_find_symbol(elf, "__jit_debug_descriptor", true, &found.descriptor))
        elf_image_find_symbol(elf, "__jit_debug_register_code", true, &found.hook);
    if (elf->build_id)
        g_hash_table_insert(interfaces, g_strdup(elf->build_id), g_memdup2(&found, sizeof found));
    return found;
}

static void watch(struct gdb_jit *jit, struct object_list *list)
{
    struct runtime_process *process = jit->process;
    if (!target_read(&process->target, list->at.descriptor, &(char){0}, 1) && errno == EPERM)
        runtime_warn(process->host,
                     "cannot read the memory of process %d, so its JIT's functions have no names; "
                     "let jitscope start it, or allow ptrace (kernel.yama.ptrace_scope=0)",
                     process->target.pid);
    list->watcher = gdb_jit_watcher_create(&process->target, list->at.descriptor,
                                           process->was_running ? 0 : process->time);
    if (!runtime_options(process->host)->is_one_look)
        gdb_jit_watcher_start(list->watcher, list->at.hook);
}

static void *mapped(void *interfaces, void *state, struct runtime_process *process,
                    G_GNUC_UNUSED const struct map_entry *entry, const struct mapping *mapping)
{
    struct interface at =
        mapping->elf ? find_interface(interfaces, mapping->elf) : (struct interface){0};
    if (!at.descriptor)
        return state;
    at = (struct interface){at.descriptor + mapping->bias, at.hook ? at.hook + mapping->bias : 0};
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
    for (size_t i = 0; i < jit->list_count; i++) {
        struct object_list *list = &jit->lists[i];
        list->watcher = NULL;
        gdb_jit_descriptor_read(&child->target, list->at.descriptor, &list->inherited);
    }
    return jit;
}

/* A child lists again what it inherited. A damaged object may claim a file's code. */
static bool is_taken(const struct address_space *space, const struct code *code, bool is_inherited)
{
    const struct mapping *mapping = address_space_mapping(space, code->address);
    const struct code *held = address_space_code(space, code->address);
    return (mapping && mapping->elf) ||
           (is_inherited && held && held->address == code->address && held->size == code->size &&
            g_strcmp0(held->function.name, code->function.name) == 0);
}

static void publish(struct gdb_jit *jit, const struct gdb_jit_change *change, bool is_inherited)
{
    g_autoptr(GPtrArray) codes = gdb_jit_functions_list(change->object);
    for (size_t i = 0; i < codes->len; i++) {
        struct code *code = codes->pdata[i];
        code->load_time = change->time;
        code->is_punctual = change->is_time_exact;
        code->is_ambiguous = change->is_ambiguous;
        if (!is_taken(&jit->process->space, code, is_inherited))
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

static void take_changes(struct gdb_jit *jit, struct object_list *list, bool awaits_linking)
{
    bool is_inherited = !list->watcher;
    if (is_inherited)
        watch(jit, list);
    g_autoptr(GArray) changes = gdb_jit_watcher_take(list->watcher, awaits_linking);
    for (size_t i = 0; changes && i < changes->len; i++) {
        const struct gdb_jit_change *change = &g_array_index(changes, struct gdb_jit_change, i);
        if (change->object && change->is_removal)
            retire(jit, change);
        else if (change->object)
            publish(jit, change, is_inherited);
    }
}

static void poll_lists(void *state)
{
    struct gdb_jit *jit = state;
    /* Such code is read as soon as it is published, and MCJIT relocates after it registers. */
    bool awaits_linking = runtime_options(jit->process->host)->wants_all_code;
    for (size_t i = 0; i < jit->list_count; i++) {
        struct object_list *list = &jit->lists[i];
        struct gdb_jit_descriptor now;
        if (list->watcher ||
            (gdb_jit_descriptor_read(&jit->process->target, list->at.descriptor, &now) &&
             memcmp(&now, &list->inherited, sizeof now) != 0))
            take_changes(jit, list, awaits_linking);
    }
}

static void list_code(void *state)
{
    struct gdb_jit *jit = state;
    for (size_t i = 0; i < jit->list_count; i++)
        take_changes(jit, &jit->lists[i], false);
}

static const char stub_tier[] = "call stub";

/* A JIT's linker reaches far or lazy functions through one-jump stubs, which no object lists. */
static void publish_stub(struct runtime_process *process, uint64_t address)
{
    uint8_t bytes[STUB_SIZE];
    uint64_t slot, destination;
    if (!target_read(&process->target, address, bytes, sizeof bytes) ||
        !(slot = arch_host()->plt_slot(bytes, sizeof bytes, address)) ||
        !target_read(&process->target, slot, &destination, sizeof destination) ||
        !address_space_mapping(&process->space, destination))
        return;
    const struct code *callee = address_space_code(&process->space, destination);
    g_autofree char *name = callee && callee->address == destination
                                ? g_strconcat(callee->function.name, "@stub", NULL)
                                : g_strdup("[call stub]");
    AUTO(code) stub = code_create(CODE_STUB, address, sizeof bytes);
    code_set_function(stub, (struct function_name){.name = name});
    stub->module = GDB_JIT_MODULE;
    stub->tier = stub_tier;
    stub->load_time = process->time;
    stub->bytes = g_bytes_new(bytes, sizeof bytes);
    runtime_publish(process, stub);
}

/* Has the next poll start to watch the lists of a forked child. */
static void wake(struct gdb_jit *jit)
{
    for (size_t i = 0; i < jit->list_count; i++)
        jit->lists[i].inherited = (struct gdb_jit_descriptor){0};
}

static void find_code(void *state, uint64_t address)
{
    struct gdb_jit *jit = state;
    wake(jit);
    jit->last_unknown = jit->process->time;
    if (jit->has_objects)
        publish_stub(jit->process, address);
}

static enum unwind_step step(void *state, struct unwind_walk *walk)
{
    const struct code *code = code_of(unwind_current(walk)->image);
    struct registers caller;
    if (gdb_jit_functions_text_of(code))
        wake(state);
    if (code->tier != stub_tier || !unwind_apply_rule(walk, &walk->arch->entry_rule, &caller) ||
        !unwind_follows_call(walk, caller.pc))
        return UNWIND_DECLINED;
    return unwind_return_to(walk, &caller);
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

static void report(const struct gdb_jit *jit, const struct gdb_jit_tally *tally)
{
    const struct runtime_process *process = jit->process;
    pid_t pid = process->target.pid;
    /* ORC makes and frees an object as it shuts down, in which no sample is likely to fall. */
    if (tally->missed &&
        (jit->last_unknown >= tally->first_miss || runtime_options(process->host)->wants_all_code))
        runtime_warn(process->host,
                     "process %d freed JIT objects before they could be read (%s); their samples "
                     "count as unknown code, and a less busy machine misses fewer",
                     pid, TEXT_COUNT(tally->missed));
    if (tally->may_miss)
        runtime_warn(
            process->host,
            "process %d replaces JIT objects, too fast for a hardware breakpoint or with none to "
            "be had; those that lived less than 4 ms may be missed, and reused addresses count as "
            "ambiguous",
            pid);
    if (tally->unusable)
        runtime_warn(process->host,
                     "process %d registered JIT objects that are not readable ELF (%s); their code "
                     "has no names unless it also writes a jitdump or a perf map",
                     pid, TEXT_COUNT(tally->unusable));
    if (tally->is_damaged)
        runtime_warn(process->host,
                     "the GDB JIT list of process %d is damaged; functions beyond the damage have "
                     "no names",
                     pid);
}

static void finish(void *state, G_GNUC_UNUSED enum runtime_end end)
{
    struct gdb_jit *jit = state;
    for (size_t i = 0; i < jit->list_count; i++) {
        if (jit->lists[i].watcher) {
            take_changes(jit, &jit->lists[i], false);
            struct gdb_jit_tally tally = gdb_jit_watcher_finish(jit->lists[i].watcher);
            report(jit, &tally);
        }
    }
    g_free(jit);
}

const struct runtime_adapter adapter_gdb_jit = {
    .name = "gdb-jit",
    .start = start,
    .stop = stop,
    .mapped = mapped,
    .fork = fork_state,
    .poll = poll_lists,
    .find_code = find_code,
    .list_code = list_code,
    .step = step,
    .find_pins = find_pins,
    .finish = finish,
};
