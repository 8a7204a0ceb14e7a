/*
 * The dynamic linker and the GDB JIT interface each call an empty function when code has come. We
 * stop there, so that code is armed before it can run. Other runtimes can only be asked.
 */
#include "cover/live/watch.h"

#include "base/clock.h"
#include "base/containers/each.h"
#include "base/files/user.h"
#include "cover/analysis/selection.h"
#include "coverage/coverage.h"

struct watch {
    struct watch_options options;
    struct runtime_host *host;
    GHashTable *modules; /* by path and build id; NULL for a file that cannot be covered */
    GPtrArray *ordered;
    GHashTable *used_patterns;
    uid_t user;              /* with whose rights the sources may be read */
    struct subject *current; /* the one that the runtimes are telling of */
};

struct subject {
    struct runtime_process *runtime;
    GArray *files;                /* of struct map_entry: executable, and without paths */
    GPtrArray *loaded, *unloaded; /* of struct code */
    bool is_late;                 /* its code has run already */
    bool is_abandoned;
};

static void note_loaded(void *context, G_GNUC_UNUSED struct runtime_process *process,
                        struct code *code, G_GNUC_UNUSED bool is_late)
{
    const struct watch *watch = context;
    const struct watch_choice *choice = &watch->options.choice;
    if (watch->current && code->address && code->kind != CODE_STUB && code->kind != CODE_UNKNOWN &&
        code->kind != CODE_INTERPRETED &&
        selection_has(choice->only, choice->except, &code->function))
        g_ptr_array_add(watch->current->loaded, image_retain(code));
}

static void note_unloaded(void *context, struct code *code, G_GNUC_UNUSED uint64_t time)
{
    struct subject *subject = ((struct watch *)context)->current;
    if (subject && !g_ptr_array_remove(subject->loaded, code))
        g_ptr_array_add(subject->unloaded, image_retain(code));
}

struct watch *watch_create(const struct watch_options *options, GError **error)
{
    AUTO(watch) watch = g_new(struct watch, 1);
    *watch = (struct watch){
        .options = *options,
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .ordered = g_ptr_array_new_with_free_func((GDestroyNotify)trapped_module_destroy),
        .used_patterns = g_hash_table_new(NULL, NULL),
    };
    watch->options.runtimes.wants_all_code = true;
    struct runtime_listener listener = {note_loaded, note_unloaded, options->warn,
                                        .context = watch};
    watch->host = runtime_host_create(&watch->options.runtimes, listener, error);
    return watch->host ? g_steal_pointer(&watch) : NULL;
}

void watch_destroy(struct watch *watch)
{
    g_ptr_array_unref(watch->ordered);
    g_clear_pointer(&watch->host, runtime_host_destroy);
    g_hash_table_unref(watch->modules);
    g_hash_table_unref(watch->used_patterns);
    g_free(watch);
}

static void begin(void *context, struct traced_process *process, struct traced_process *parent)
{
    struct watch *watch = context;
    struct subject *subject = process->state = g_new0(struct subject, 1);
    subject->loaded = g_ptr_array_new_with_free_func(image_release);
    subject->unloaded = g_ptr_array_new_with_free_func(image_release);
    struct subject *origin = parent ? parent->state : NULL, *busy = watch->current;
    watch->current = origin;
    if (origin) {
        subject->files = g_array_copy(origin->files);
        subject->is_abandoned = origin->is_abandoned;
        subject->runtime = runtime_process_fork(origin->runtime, process->pid, clock_now());
    } else {
        struct target target = {process->pid, process->pid, geteuid(), .start_time = clock_now()};
        target_refresh(&target);
        subject->files = g_array_new(false, false, sizeof(struct map_entry));
        subject->runtime = runtime_process_create(watch->host, &target, clock_now());
        subject->runtime->was_running = subject->is_late = watch->options.was_running;
        watch->options.was_running = false;
    }
    watch->current = busy;
}

static void end(void *context, struct traced_process *process, enum runtime_end how)
{
    struct watch *watch = context;
    struct subject *subject = process->state, *busy = watch->current;
    watch->current = NULL;
    runtime_process_destroy(subject->runtime, how);
    watch->current = busy == subject ? NULL : busy;
    g_array_unref(subject->files);
    g_ptr_array_unref(subject->loaded);
    g_ptr_array_unref(subject->unloaded);
    g_free(subject);
}

struct tracer_listener watch_listener(struct watch *watch)
{
    return (struct tracer_listener){begin, end, watch};
}

static struct trapped_module *module_of_file(struct watch *watch, const struct elf_image *image)
{
    g_autofree char *key = g_strconcat(image->path, "\n", image->build_id, NULL);
    void *module;
    if (g_hash_table_lookup_extended(watch->modules, key, NULL, &module))
        return module;
    g_autoptr(GError) error = NULL;
    module = trapped_module_from_file(image, watch->options.choice, &error);
    if (module)
        g_ptr_array_add(watch->ordered, module);
    else
        runtime_warn(watch->host, "%s is not covered: %s", image->path, error->message);
    g_hash_table_insert(watch->modules, g_steal_pointer(&key), module);
    return module;
}

static void take_file(struct watch *watch, struct traced_process *process,
                      const struct map_entry *entry)
{
    static const char *const hooks[] = {"_dl_debug_state", "__jit_debug_register_code"};
    struct subject *subject = process->state;
    runtime_process_map(subject->runtime, entry);
    const struct mapping *mapping = address_space_mapping(&subject->runtime->space, entry->start);
    if (!mapping || !mapping->elf)
        return;
    uint64_t address, size = entry->end - entry->start;
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++)
        if (elf_image_find_symbol(mapping->elf, hooks[i], true, &address) &&
            address + mapping->bias - entry->start < size)
            traps_add_hook(&process->traps, address + mapping->bias, TRAP_LINKER_HOOK + i);
    struct trapped_module *module =
        watch_options_take_file(&watch->options, &subject->runtime->target, mapping->elf->path,
                                watch->used_patterns)
            ? module_of_file(watch, mapping->elf)
            : NULL;
    if (!module)
        return;
    watch->user = user_narrow(watch->user, subject->runtime->target.uid);
    g_autoptr(GArray) inside = g_array_new(false, false, sizeof(struct trap));
    FOR_EACH_IN (module->traps, struct trap, trap)
        if (trap->address + mapping->bias - entry->start < size)
            g_array_append_vals(inside, trap, 1);
    if (subject->is_late)
        trapped_module_set_late(module);
    if (!traps_place(&process->traps, module, inside, mapping->bias, entry->start, entry->end)) {
        module->was_abandoned = true;
        runtime_warn(watch->host, "%s is not covered: its code was changed, or cannot be written",
                     module->path);
    }
}

static bool lists(const GArray *entries, const struct map_entry *wanted)
{
    FOR_EACH_IN (entries, struct map_entry, entry)
        if (entry->inode == wanted->inode && entry->start < wanted->end &&
            wanted->start < entry->end)
            return true;
    return false;
}

static void follow_files(struct watch *watch, struct traced_process *process)
{
    struct subject *subject = process->state;
    g_autoptr(GArray) now = maps_read(process->pid);
    for (size_t i = subject->files->len; i-- > 0;) {
        const struct map_entry *old = &g_array_index(subject->files, struct map_entry, i);
        if (!lists(now, old)) {
            traps_forget(&process->traps, old->start, old->end);
            g_array_remove_index_fast(subject->files, i);
        }
    }
    FOR_EACH_IN (now, struct map_entry, entry) {
        if (!entry->executable || !map_entry_is_file(entry) || lists(subject->files, entry))
            continue;
        take_file(watch, process, entry);
        struct map_entry kept = {entry->start, entry->end, .inode = entry->inode};
        g_array_append_val(subject->files, kept);
    }
    runtime_process_rescan(subject->runtime);
}

static struct trapped_module *module_of_runtime(struct watch *watch, const char *name)
{
    struct trapped_module *module = g_hash_table_lookup(watch->modules, name);
    if (!module) {
        module = trapped_module_create(name, NULL, UINT64_MAX);
        g_ptr_array_add(watch->ordered, module);
        g_hash_table_insert(watch->modules, g_strdup(name), module);
    }
    return module;
}

static void follow_code(struct watch *watch, struct traced_process *process)
{
    struct subject *subject = process->state;
    g_autoptr(GPtrArray) loaded = subject->loaded;
    subject->loaded = g_ptr_array_new_with_free_func(image_release);
    for (size_t i = 0; i < subject->unloaded->len; i++) {
        const struct code *code = subject->unloaded->pdata[i];
        traps_remove(&process->traps, code->address, code->address + code->size);
    }
    g_ptr_array_set_size(subject->unloaded, 0);
    for (size_t i = 0; i < loaded->len; i++) {
        struct code *code = loaded->pdata[i];
        uint64_t limit = code->address + code->size;
        const struct mapping *mapping =
            address_space_mapping(&subject->runtime->space, code->address);
        if (mapping && mapping->elf)
            continue;
        traps_remove(&process->traps, code->address, limit);
        bool is_punctual = traps_have_hook(&process->traps, TRAP_JIT_HOOK) && !subject->is_late &&
                           code->authority == CODE_FROM_OBJECT;
        struct trapped_module *module = module_of_runtime(watch, code->module ?: "JIT");
        g_autoptr(GArray) traps =
            trapped_module_add_code(module, subject->runtime, code, !is_punctual);
        watch->user = user_narrow(watch->user, subject->runtime->target.uid);
        process->has_generated_code |= traps->len > 0;
        if (!traps_place(&process->traps, module, traps, 0, code->address, limit))
            trapped_module_skip_last(module, "its code has changed, or cannot be written");
    }
}

static void ask_runtimes(const struct subject *subject)
{
    runtime_process_poll(subject->runtime);
    runtime_process_advance(subject->runtime, clock_now());
}

static bool has_news(const struct subject *subject)
{
    return subject && !subject->is_abandoned && (subject->loaded->len || subject->unloaded->len);
}

static void abandon(struct watch *watch, struct traced_process *process)
{
    runtime_warn(watch->host,
                 "process %d uses SIGTRAP itself, and a probe in its handler would reset that; its "
                 "probes are out, and what had not run is unknown; 'jitscope instrument' has no "
                 "such limit",
                 process->pid);
    traps_abandon(&process->traps);
    ((struct subject *)process->state)->is_abandoned = true;
}

static void look_for_code(struct watch *watch, struct traced_process *process)
{
    struct subject *subject = process->state;
    if (process->is_at_hook)
        follow_files(watch, process);
    /* A sleeper may have woken and loaded a library before the linker had its hook. */
    if (subject->is_late)
        follow_files(watch, process);
    /* Code may have been freed since we last asked, while the threads ran. */
    ask_runtimes(subject);
    if (subject->is_late || process->is_at_jit_hook)
        runtime_process_list_code(subject->runtime);
}

/* A runtime may rewrite or free its code from any thread, so then none may wake. */
static bool needs_all_threads(const struct traced_process *process)
{
    return has_news(process->state) || process->is_at_jit_hook || process->has_own_trap;
}

void watch_update(struct watch *watch, struct tracer *tracer, struct traced_process *process,
                  bool asks_runtimes)
{
    if (process->has_ended)
        return;
    struct subject *subject = watch->current = process->state;
    bool is_covered = subject && !subject->is_abandoned;
    if (is_covered && asks_runtimes)
        ask_runtimes(subject);
    if (!process->is_held && !has_news(subject))
        return;
    if (is_covered && !needs_all_threads(process)) {
        if (!tracer_hold(tracer, process, HOLD_RUNNING))
            return;
        look_for_code(watch, process);
    }
    if (is_covered && needs_all_threads(process)) {
        if (!tracer_hold(tracer, process, HOLD_ALL))
            return;
        if (process->has_own_trap) {
            abandon(watch, process);
        } else {
            look_for_code(watch, process);
            follow_code(watch, process);
        }
    }
    if (subject)
        subject->is_late = false;
    tracer_release(tracer, process);
}

size_t watch_write(struct watch *watch, FILE *stream)
{
    for (const char *const *pattern = watch->options.libraries; pattern && *pattern; pattern++)
        if (!g_hash_table_contains(watch->used_patterns, *pattern))
            runtime_warn(watch->host, "no library matched '%s'; 'ldd PROGRAM' lists their names",
                         *pattern);
    runtime_host_conclude(watch->host);
    for (size_t i = 0; i < watch->ordered->len; i++)
        trapped_module_write(watch->ordered->pdata[i], stream);
    if (watch->ordered->len > 0)
        coverage_write_user(stream, watch->user);
    return watch->ordered->len;
}
