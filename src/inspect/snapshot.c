#include "inspect/snapshot.h"

#include "base/containers/each.h"
#include "base/error.h"
#include "base/text.h"
#include "code/elf/names.h"
#include "inspect/live_stack.h"
#include "inspect/lock_owners.h"
#include "target/stop/blocked.h"
#include "target/stop/stopper.h"

const char *snapshot_keep(struct snapshot *snapshot, const char *text)
{
    g_autofree char *printable = text ? text_printable(text, strlen(text)) : NULL;
    return text ? g_string_chunk_insert_const(snapshot->text, printable) : NULL;
}

static void note_warning(void *context, const char *warning)
{
    struct snapshot *snapshot = context;
    g_ptr_array_add(snapshot->warnings, (void *)snapshot_keep(snapshot, warning));
}

/* One frame for each call that is inlined at the address, and one for the function. */
static void add_frames(struct snapshot *snapshot, GArray *frames, const struct unwind_frame *found)
{
    struct elf_image *elf = elf_image_of(found->image);
    struct code *code = elf ? elf_names_function(elf, found->address) : code_of(found->image);
    if (!elf)
        code_complete(code, (struct memory){0});
    uint32_t id = source_table_find(code->sources, found->address - code->address);
    do {
        struct source source = id ? *source_table_get(code->sources, id)
                                  : (struct source){.line = code->function.line};
        const struct function_name *function =
            source.function.name ? &source.function : &code->function;
        id = source.caller;
        struct snapshot_frame frame = {
            .address = found->pc,
            .name = snapshot_keep(snapshot, function->name ?: "[unknown]"),
            .module = snapshot_keep(snapshot, elf ? elf->path : code->module),
            .tier = code->tier ?: code_kind_name(code->kind),
            .file = snapshot_keep(snapshot, source.file ?: function->file),
            .line = source.line,
            .inlined = id != 0,
            .guessed = found->guessed && id == 0,
        };
        g_array_append_val(frames, frame);
    } while (id);
}

static const char *describe_state(char letter)
{
    switch (letter) {
    case 'R':
        return "running";
    case 'T':
    case 't':
        return "stopped";
    default:
        return "blocked";
    }
}

/* Returns whether it has frames. The first failure is left in `error`. */
static bool add_thread(struct snapshot *snapshot, struct runtime_process *process, pid_t tid,
                       GError **error)
{
    char state = blocked_thread_state(snapshot->pid, tid);
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(struct unwind_frame));
    g_autoptr(GError) problem = NULL;
    enum live_stack_result result = live_stack_read(process, tid, found, &problem);
    if (result == LIVE_STACK_GONE)
        return false;

    struct snapshot_thread thread = {
        .tid = tid,
        .state = describe_state(state),
        .frames = g_array_new(false, false, sizeof(struct snapshot_frame)),
        .is_whole = result == LIVE_STACK_WHOLE,
        .problem = problem ? snapshot_keep(snapshot, problem->message) : NULL,
    };
    for (size_t i = 0; i < found->len; i++)
        add_frames(snapshot, thread.frames, &g_array_index(found, struct unwind_frame, i));
    g_autofree char *name =
        runtime_process_thread_name(process, tid) ?: target_thread_name(snapshot->pid, tid);
    thread.name = snapshot_keep(snapshot, name ?: "");
    g_array_append_val(snapshot->threads, thread);
    if (problem && !*error)
        *error = g_steal_pointer(&problem);
    return result != LIVE_STACK_FAILED;
}

static bool add_threads(struct snapshot *snapshot, struct runtime_process *process, GError **error)
{
    g_autoptr(GArray) tids = target_threads(snapshot->pid);
    g_autoptr(GError) first_problem = NULL;
    bool has_any = false;
    for (size_t i = 0; i < tids->len; i++)
        has_any |= add_thread(snapshot, process, g_array_index(tids, pid_t, i), &first_problem);
    if (has_any) {
        lock_owners_add(snapshot, process);
        return true;
    }
    if (!first_problem)
        return error_set(error, "process %d has exited; start it again", snapshot->pid);
    g_propagate_error(error, g_steal_pointer(&first_problem));
    return false;
}

struct visit {
    struct snapshot *snapshot;
    struct runtime_process *process;
    GError **error;
};

/*
 * A thread that was too slow to stop does so later, perhaps while our output waits for a reader.
 * The kernel lets it go when the thread of ours that asked has ended.
 */
static void *visit_threads(void *context)
{
    const struct visit *visit = context;
    return add_threads(visit->snapshot, visit->process, visit->error) ? context : NULL;
}

struct snapshot *snapshot_take(pid_t pid, struct runtime_options options, GError **error)
{
    struct target target;
    if (!target_find(&target, pid, error))
        return NULL;
    AUTO(snapshot) snapshot = g_new(struct snapshot, 1);
    *snapshot =
        (struct snapshot){target.pid, g_array_new(false, false, sizeof(struct snapshot_thread)),
                          g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                          g_ptr_array_new(), g_string_chunk_new(4096)};
    options.is_snapshot = true;
    struct runtime_listener listener = {.warned = note_warning, .context = snapshot};
    AUTO(runtime_host) host = runtime_host_create(&options, listener, error);
    if (!host)
        return NULL;
    struct runtime_process *process = runtime_process_attach(host, &target);
    struct visit visit = {snapshot, process, error};
    sigset_t mask = stopper_defer_suspension();
    bool has_threads = g_thread_join(g_thread_new("visit", visit_threads, &visit));
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    runtime_process_destroy(process, RUNTIME_LEFT);
    runtime_host_conclude(host);
    return has_threads ? g_steal_pointer(&snapshot) : NULL;
}

struct snapshot_thread *snapshot_find_thread(const struct snapshot *snapshot, pid_t tid)
{
    FOR_EACH_IN (snapshot->threads, struct snapshot_thread, thread)
        if (thread->tid == tid)
            return thread;
    return NULL;
}

void snapshot_destroy(struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->threads->len; i++)
        g_array_unref(g_array_index(snapshot->threads, struct snapshot_thread, i).frames);
    g_array_unref(snapshot->threads);
    g_ptr_array_unref(snapshot->deadlocks);
    g_ptr_array_unref(snapshot->warnings);
    g_string_chunk_free(snapshot->text);
    g_free(snapshot);
}
