/*
 * HotSpot, from outside: no agent, no flag, and no frame pointers. libjvm.so describes its structs
 * in exported tables, and by those we read its code cache, methods and threads as it runs.
 */
#include <errno.h>

#include "base/advice.h"
#include "base/clock.h"
#include "runtime/hotspot/allocations/allocations.h"
#include "runtime/hotspot/allocations/launch.h"
#include "runtime/hotspot/code/notes.h"
#include "runtime/hotspot/code/pinning.h"
#include "runtime/hotspot/code/scopes.h"
#include "runtime/hotspot/compiler/compilations.h"
#include "runtime/hotspot/frames/parked.h"
#include "runtime/hotspot/locks/reader.h"
#include "runtime/hotspot/vm/chunks.h"
#include "runtime/hotspot/vm/pauses.h"
#include "runtime/hotspot/vm/settings.h"
#include "runtime/hotspot/vm/threads.h"
#include "runtime/hotspot/warnings.h"
#include "runtime/perf_files/perf_files.h"

#define PRECISE_INLINING "hotspot.precise-inlining"
#define PRECISE_FLAG "DebugNonSafepoints"

enum {
    SCAN_PATIENCE = 20 /* thorough scans take at most one part in this many of our time */
};

enum phase {
    STARTING,
    READING,
    GIVEN_UP
};

struct hotspot {
    struct runtime_process *process;
    enum phase phase;
    struct hotspot_vm vm;
    const char *lacking; /* what the tables lacked when last read */
    uint64_t next_try, patience;

    struct hotspot_walker walker;
    struct hotspot_objects objects;
    struct hotspot_threads *threads;
    struct script_reader *chunks; /* NULL until a virtual thread has been seen to need it */
    pid_t last_walked;
    struct hotspot_pauses pauses;
    struct hotspot_compilations *compilations;
    struct hotspot_obstacles obstacles;
    struct hotspot_metadata_names names;
    struct allocation_sampler *allocations; /* NULL unless it has been asked for */
    GPtrArray *callees;                     /* codes that wait to be published */
    bool has_set_flag;
    bool needs_thorough_scan;
    uint64_t last_poll, next_thorough_scan;
};

/* A listing can name only what is published, but we may still be publishing the caller. */
static const struct code *meet_callee(void *state, uint64_t address)
{
    struct hotspot *hotspot = state;
    struct hotspot_blob *blob = hotspot_code_cache_find(hotspot->walker.cache, address);
    if (blob && !blob->is_published)
        g_ptr_array_add(hotspot->callees, image_retain(blob->code));
    return blob ? blob->code : NULL;
}

static void publish_callees(struct hotspot *hotspot)
{
    /* Each may add more. */
    for (size_t i = 0; i < hotspot->callees->len; i++) {
        struct hotspot_blob *blob = hotspot_blob_of(hotspot->callees->pdata[i]);
        if (blob->cache)
            hotspot_code_cache_publish(blob->cache, blob, hotspot->last_poll);
    }
    g_ptr_array_set_size(hotspot->callees, 0);
}

static void describe(void *state, struct hotspot_blob *blob)
{
    struct hotspot *hotspot = state;
    const struct hotspot_vm *vm = &hotspot->vm;
    struct code *code = blob->code;
    code->bytes =
        hotspot_copy_extent(vm, (struct extent){code->address, code->address + code->size});
    if (blob->type == HOTSPOT_COMPILED)
        hotspot_scopes_read(vm, hotspot->walker.methods, blob);
    hotspot_notes_add(&(struct hotspot_annotator){vm, hotspot->walker.frames, &hotspot->objects,
                                                  hotspot->walker.methods, hotspot->walker.history,
                                                  &hotspot->names, meet_callee, hotspot},
                      blob);
    if (blob->type == HOTSPOT_COMPILED)
        hotspot_obstacles_note(&hotspot->obstacles, blob);

    if (!blob->header.compile_id || hotspot_header_is_unchanged(vm, &blob->header))
        return;
    /* It was freed before we were done, so what we read may be another method's. */
    g_clear_pointer(&code->bytes, g_bytes_unref);
    g_clear_pointer(&code->sources, source_table_destroy);
    g_clear_pointer(&code->notes, g_array_unref);
    g_clear_pointer(&blob->described, g_array_unref);
}

/* Without the flag a compiler says where instructions came from only at calls and safepoints. */
static void ask_for_precise_inlining(struct hotspot *hotspot)
{
    struct runtime_host *host = hotspot->process->host;
    const struct hotspot_vm *vm = &hotspot->vm;
    if (runtime_options(host)->is_snapshot ||
        g_str_equal(runtime_option(host, PRECISE_INLINING), "off") ||
        hotspot_flag_was_chosen(vm, PRECISE_FLAG) || hotspot_flag_is_on(vm, PRECISE_FLAG))
        return;
    hotspot->has_set_flag = hotspot_flag_set(vm, PRECISE_FLAG, true);
    if (!hotspot_has_ended(vm) && (hotspot->process->was_running || !hotspot->has_set_flag))
        runtime_warn(host,
                     ADVICE_ON_INLINING "%s; start java with "
                                        "-XX:+UnlockDiagnosticVMOptions -XX:+" PRECISE_FLAG
                                        " to make them exact",
                     hotspot->has_set_flag ? "Java code that was compiled before we attached"
                                           : "compiled Java code");
}

static bool read_layout(struct hotspot *hotspot)
{
    struct hotspot_vm *vm = &hotspot->vm;
    AUTO(hotspot_tables) tables = hotspot_tables_read(vm->library, vm->bias, vm->memory);
    hotspot->lacking = hotspot_layout_init(&vm->layout, tables);
    return !hotspot->lacking;
}

/* The call stub is made after the options are parsed, and before any Java code runs. */
static bool has_started(struct hotspot_vm *vm)
{
    vm->call_stub_return = hotspot_read_static(vm, vm->layout.call_stub_return);
    return vm->call_stub_return != 0;
}

static void begin_reading(struct hotspot *hotspot)
{
    struct hotspot_vm *vm = &hotspot->vm;
    struct hotspot_walker *walker = &hotspot->walker;
    struct runtime_process *process = hotspot->process;
    hotspot->objects.vm = vm;
    /* JDK 8 gives the number of its HotSpot, which is 25. */
    vm->version = vm->layout.only_heap.size ? 8 : hotspot_read_static(vm, vm->layout.version);
    walker->history = hotspot_history_create(vm, runtime_options(process->host)->is_snapshot);
    walker->methods =
        hotspot_methods_create(&hotspot->objects, walker->history, process->space.displaced);
    walker->cache = hotspot_code_cache_create(vm, walker->history, walker->methods, process,
                                              (struct hotspot_describer){describe, hotspot});
    if (!walker->cache) {
        g_clear_pointer(&walker->methods, hotspot_methods_destroy);
        g_clear_pointer(&walker->history, hotspot_history_destroy);
        return;
    }
    hotspot->phase = READING;
    vm->flags = hotspot_flags_read(vm);
    vm->uses_jvmci = hotspot_flag_is_on(vm, "UseJVMCICompiler");
    ask_for_precise_inlining(hotspot);
    hotspot_obstacles_init(&hotspot->obstacles, vm, walker->methods, process);
    walker->obstacles = &hotspot->obstacles;
    hotspot->compilations = hotspot_compilations_create(vm, walker->cache, process);
    hotspot_walker_init(walker);
    hotspot->callees = g_ptr_array_new_with_free_func(image_release);
    hotspot->objects = hotspot_objects_of(vm);
    hotspot->threads = hotspot_threads_create(&hotspot->objects);
    hotspot->last_poll = process->was_running ? 0 : process->time;
    hotspot->needs_thorough_scan = true;
}

static bool is_forbidden(const struct hotspot_vm *vm)
{
    uint8_t byte;
    return !target_read(vm->target, vm->bias, &byte, 1) && errno != ESRCH && errno != EFAULT;
}

static void try_to_begin(struct hotspot *hotspot)
{
    if (is_forbidden(&hotspot->vm)) {
        hotspot->phase = GIVEN_UP;
        runtime_warn(hotspot->process->host,
                     "Java frames have no names, because we may not read the JVM's memory (%s); "
                     "run jitscope as root or with CAP_SYS_PTRACE, or set "
                     "kernel.yama.ptrace_scope to 0",
                     g_strerror(errno));
        return;
    }
    /* Tables that were read before the VM had started may have been half filled. */
    if ((!hotspot->lacking || read_layout(hotspot)) && has_started(&hotspot->vm) &&
        read_layout(hotspot))
        begin_reading(hotspot);
}

/* For when generated code is known to exist, and so the tables are as full as they will be. */
static bool insist(struct hotspot *hotspot)
{
    if (hotspot->phase == STARTING)
        try_to_begin(hotspot);
    if (hotspot->phase == STARTING && hotspot->lacking && !hotspot_has_ended(&hotspot->vm)) {
        hotspot->phase = GIVEN_UP;
        hotspot_warn_of_layout(hotspot->process->host, &hotspot->vm, hotspot->lacking);
    }
    return hotspot->phase == READING;
}

extern const struct runtime_adapter adapter_hotspot;

static void *recognize(struct elf_image *file)
{
    bool is_jvm = strstr(file->path, "libjvm") &&
                  elf_image_find_symbol(file, "gHotSpotVMStructs", false, &(uint64_t){0});
    return is_jvm ? file : NULL;
}

static void *mapped(G_GNUC_UNUSED void *shared, void *state, struct runtime_process *process,
                    G_GNUC_UNUSED const struct map_entry *entry, const struct mapping *mapping)
{
    if (state || !runtime_file_data(mapping, &adapter_hotspot))
        return state;
    const struct hotspot_frames *frames = hotspot_frames_for(mapping->elf->arch);
    if (!frames) {
        runtime_warn(process->host, "jitscope cannot yet walk Java frames on %s",
                     mapping->elf->arch->name);
        return NULL;
    }
    struct hotspot *hotspot = g_new(struct hotspot, 1);
    *hotspot = (struct hotspot){
        .process = process,
        .vm = {.target = &process->target,
               .memory = process->memory,
               .library = image_retain(mapping->elf),
               .bias = mapping->bias},
        .lacking = "tables",
        .walker = {.vm = &hotspot->vm, .frames = frames},
    };
    return hotspot;
}

static void publish_new_methods(struct hotspot *hotspot, uint64_t now)
{
    struct hotspot_code_cache *cache = hotspot->walker.cache;
    bool has_changed = hotspot_code_cache_has_changed(cache);
    hotspot->needs_thorough_scan |= has_changed;
    if (hotspot->needs_thorough_scan && now >= hotspot->next_thorough_scan) {
        hotspot_code_cache_scan(cache, HOTSPOT_SCAN_METHODS, hotspot->last_poll);
        hotspot->next_thorough_scan = now + SCAN_PATIENCE * (clock_now() - now);
        /* A method that was still being installed changes nothing more when it is done. */
        hotspot->needs_thorough_scan = has_changed;
    } else if (hotspot->needs_thorough_scan) {
        hotspot_code_cache_scan(cache, HOTSPOT_SCAN_NEW_METHODS, hotspot->last_poll);
    }
}

static void poll_vm(void *state)
{
    struct hotspot *hotspot = state;
    uint64_t now = clock_now();
    if (hotspot->phase == STARTING && now >= hotspot->next_try) {
        try_to_begin(hotspot);
        hotspot->patience = hotspot->lacking ? 2 * hotspot->patience + MILLISECOND : 0;
        hotspot->next_try = now + hotspot->patience;
    }
    if (hotspot->phase != READING)
        return;
    perf_files_demote_map(hotspot->process);
    if (!hotspot->objects.is_settled)
        hotspot->objects = hotspot_objects_of(&hotspot->vm);
    now = clock_now();
    const struct runtime_options *options = runtime_options(hotspot->process->host);
    hotspot_history_poll(hotspot->walker.history);
    if (!options->is_snapshot) {
        hotspot_compilations_poll(hotspot->compilations);
        hotspot_pauses_poll(&hotspot->pauses, &hotspot->vm, hotspot->process);
    }
    if (options->wants_all_code)
        publish_new_methods(hotspot, now);
    publish_callees(hotspot);
    hotspot->last_poll = now;
}

static void find_code(void *state, uint64_t address)
{
    struct hotspot *hotspot = state;
    struct hotspot_blob *blob =
        insist(hotspot) ? hotspot_code_cache_find(hotspot->walker.cache, address) : NULL;
    if (blob && hotspot_code_cache_proves(hotspot->walker.cache, blob, hotspot->process->time))
        hotspot_code_cache_publish(hotspot->walker.cache, blob, hotspot->process->time);
}

static void list_code(void *state)
{
    struct hotspot *hotspot = state;
    const uint64_t before_we_looked = 0;
    if (insist(hotspot))
        hotspot_code_cache_scan(hotspot->walker.cache, HOTSPOT_SCAN_EVERYTHING, before_we_looked);
}

static enum unwind_step step(void *state, struct unwind_walk *walk)
{
    struct hotspot *hotspot = state;
    hotspot->last_walked = walk->tid;
    return hotspot->phase == READING ? hotspot_walker_step(&hotspot->walker, walk)
                                     : UNWIND_DECLINED;
}

static struct script_reader *find_chunk_reader(void *state, const GArray *frames)
{
    struct hotspot *hotspot = state;
    const struct hotspot_vm *vm = &hotspot->vm;
    if (hotspot->phase != READING || hotspot_parked_find(&hotspot->walker, frames) < 0)
        return NULL;
    if (!hotspot->chunks) {
        hotspot->chunks = hotspot_chunks_create(&hotspot->objects);
        hotspot->walker.continuation_return =
            hotspot_read_word(vm, hotspot_locate(vm, "_ZN17ContinuationEntry10_return_pcE"));
    }
    hotspot_chunks_add_carrier(hotspot->chunks, hotspot->last_walked,
                               hotspot_threads_root(hotspot->threads, hotspot->last_walked));
    return hotspot->chunks;
}

static void splice_parked(void *state, GArray *frames, struct cursor script)
{
    struct hotspot *hotspot = state;
    struct unwind_walk walk = {.arch = hotspot->walker.frames->arch,
                               .space = &hotspot->process->space,
                               .time = hotspot->process->time};
    if (hotspot->chunks)
        hotspot_parked_splice(&hotspot->walker, walk, script_reader_open(hotspot->chunks, script),
                              frames);
}

static bool find_pins(void *state, const struct code *code, struct pins *pins)
{
    const struct hotspot *hotspot = state;
    if (hotspot->phase != READING ||
        !hotspot_code_cache_holds(hotspot->walker.cache, code->address))
        return false;
    const struct hotspot_blob *blob = hotspot_code_cache_find(hotspot->walker.cache, code->address);
    if (blob && blob->code == code) {
        hotspot_pin(&hotspot->walker, blob, pins);
    } else {
        pins->is_superseded = true;
        pins_refuse(pins, "the VM has freed it");
    }
    return true;
}

static char *thread_name(void *state, pid_t tid)
{
    const struct hotspot *hotspot = state;
    return hotspot->phase == READING ? hotspot_threads_name(hotspot->threads, tid) : NULL;
}

static struct allocation_sampler *allocation_sampler(void *state, GError **error)
{
    struct hotspot *hotspot = state;
    if (!hotspot->allocations)
        hotspot->allocations = hotspot_allocations_create(&hotspot->vm, error);
    return hotspot->allocations;
}

static struct lock_reader *lock_reader(void *state)
{
    const struct hotspot *hotspot = state;
    return hotspot->phase == READING ? hotspot_lock_reader_create(&hotspot->objects) : NULL;
}

static void finish(void *state, enum runtime_end end)
{
    struct hotspot *hotspot = state;
    if (hotspot->allocations)
        hotspot_allocations_destroy(hotspot->allocations, end == RUNTIME_LEFT);
    if (hotspot->has_set_flag && end == RUNTIME_LEFT)
        hotspot_flag_set(&hotspot->vm, PRECISE_FLAG, false);
    if (hotspot->phase == READING) {
        hotspot_warn_of_late_reading(hotspot->process->host, &hotspot->walker);
        hotspot_compilations_finish(hotspot->compilations);
        hotspot_obstacles_clear(&hotspot->obstacles);
        g_clear_pointer(&hotspot->chunks, script_reader_release);
        g_ptr_array_unref(hotspot->callees);
        g_clear_pointer(&hotspot->names.by_address, g_hash_table_unref);
        hotspot_threads_destroy(hotspot->threads);
        hotspot_walker_clear(&hotspot->walker);
        hotspot_code_cache_destroy(hotspot->walker.cache);
        hotspot_methods_destroy(hotspot->walker.methods);
        hotspot_history_destroy(hotspot->walker.history);
        g_hash_table_unref(hotspot->vm.flags);
    }
    image_release(hotspot->vm.library);
    g_free(hotspot);
}

const struct runtime_adapter adapter_hotspot = {
    .name = "hotspot",
    .settings = (const struct runtime_setting[]){{PRECISE_INLINING, "on|off",
                                                  "Turn on a JVM's " PRECISE_FLAG
                                                  " flag, for exact lines and inlined calls"},
                                                 {0}},
    .inspect_file = recognize,
    .mapped = mapped,
    .poll = poll_vm,
    .find_code = find_code,
    .list_code = list_code,
    .step = step,
    .script_reader = find_chunk_reader,
    .splice = splice_parked,
    .find_pins = find_pins,
    .thread_name = thread_name,
    .allocation_sampler = allocation_sampler,
    .will_sample_allocations = hotspot_will_sample_allocations,
    .lock_reader = lock_reader,
    .finish = finish,
};
