/*
 * Node, from outside: no flag, no file and nothing in its environment. We read V8's own memory for
 * the code and bytecode that samples are found in, and the functions and scripts behind them.
 */
#include "base/error.h"
#include "runtime/node/compaction.h"
#include "runtime/node/deopts.h"
#include "runtime/node/flags.h"
#include "runtime/node/pinning.h"
#include "runtime/node/script/map_loader.h"
#include "runtime/node/walk.h"
#include "runtime/node/warnings.h"
#include "runtime/perf_files/perf_files.h"

/* Until it execs, a child has its parent's stack. Node's children do so at once. */
#define CHILD_PATIENCE SECOND

enum {
    SMALLEST_ENGINE = 8 << 20
};

/* A process's children hold on to it too. */
struct engine {
    struct v8 v8; /* without a process once that has finished */
    struct v8_isolates isolates;
    struct v8_walker walker;
    struct v8_deopts *deopts; /* NULL without --explain */
};

struct node {
    struct runtime_process *process;
    const struct v8_layout *layout; /* NULL in a child */
    struct engine *engine;          /* NULL if we do not read its memory */
    int refusal;                    /* the errno of trying to */
    struct node_files files;
    uint64_t fork_time;
    bool has_met_unknown_code;
};

extern const struct runtime_adapter adapter_node;

static bool start(struct runtime_host *host, void **shared, G_GNUC_UNUSED GError **error)
{
    *shared = host;
    return true;
}

static void prepare_launch(void *host, struct runtime_launch *launch)
{
    if (node_flags_are_wanted(host))
        node_flags_add(host, launch);
}

static void *inspect_file(struct elf_image *file)
{
    return v8_layout_read(file);
}

static struct engine *create_engine(struct runtime_process *process, const struct v8_layout *layout,
                                    const struct mapping *mapping)
{
    struct engine *engine = g_rc_box_new0(struct engine);
    engine->v8 = (struct v8){layout, process, image_retain(mapping->elf), mapping->bias};
    v8_isolates_init(&engine->isolates, &engine->v8);
    v8_walker_init(&engine->walker, &engine->isolates);
    if (runtime_options(process->host)->explains)
        engine->deopts = v8_deopts_create(&engine->isolates);
    process->module_read_directly = V8_MODULE;
    return engine;
}

static struct node *create(struct runtime_process *process, const struct v8_layout *layout,
                           const struct mapping *mapping)
{
    struct node *node = g_new(struct node, 1);
    *node = (struct node){process, layout, .files = node_files_find(process)};
    process->space.keeps_frame_pointer = true;
    process->space.runtime_file = mapping->elf;
    uint8_t byte;
    if (!target_read(&process->target, mapping->start, &byte, 1) && errno != ESRCH &&
        errno != EFAULT)
        node->refusal = errno;
    if (!layout->lacking && !node->refusal && !node_flags_are_wanted(process->host))
        node->engine = create_engine(process, layout, mapping);
    return node;
}

static void *mapped(G_GNUC_UNUSED void *shared, void *state, struct runtime_process *process,
                    const struct map_entry *entry, const struct mapping *mapping)
{
    struct node *node = state;
    if (!node && entry->end - entry->start >= SMALLEST_ENGINE) {
        const struct v8_layout *layout = runtime_file_data(mapping, &adapter_node);
        return layout ? create(process, layout, mapping) : NULL;
    }
    if (node && node->layout && node->engine && node->engine->isolates.builtins)
        v8_builtins_follow_mapping(node->engine->isolates.builtins,
                                   range_map_find(process->space.mappings->map, entry->start));
    return node;
}

static void *fork_node(void *state, struct runtime_process *child)
{
    const struct node *parent = state;
    struct node *node = g_new(struct node, 1);
    *node = (struct node){child, .files.folder = -1, .fork_time = child->time};
    node->engine = parent->engine && parent->layout ? g_rc_box_acquire(parent->engine) : NULL;
    return node;
}

static struct engine *own_engine(const struct node *node)
{
    return node->layout ? node->engine : NULL;
}

static void poll_node(void *state)
{
    struct node *node = state;
    node_files_claim(&node->files, node->process);
    if (own_engine(node))
        v8_isolates_poll(&node->engine->isolates);
    if (own_engine(node) && node->engine->deopts)
        v8_deopts_poll(node->engine->deopts);
}

static void list_code(void *state)
{
    const uint64_t before_we_looked = 0;
    struct engine *engine = own_engine(state);
    if (engine)
        v8_isolates_list_code(&engine->isolates, before_we_looked);
}

/* What the parent has published is no longer kept true in the child. */
static void disown(struct unwind_walk *walk)
{
    struct unwind_frame *frame = unwind_current(walk);
    if (v8_piece_of(code_of(frame->image)))
        frame->image = &address_space_unknown(walk->space, frame->address)->image;
}

static enum unwind_step step(void *state, struct unwind_walk *walk)
{
    struct node *node = state;
    struct engine *engine = node->engine;
    if (own_engine(node))
        return v8_walker_step(&engine->walker, walk, walk->tid, walk->time);
    if (engine && engine->v8.process && walk->time < node->fork_time + CHILD_PATIENCE)
        return v8_walker_step(&engine->walker, walk, engine->v8.process->target.pid,
                              node->fork_time);
    disown(walk);
    node->has_met_unknown_code |= code_of(unwind_current(walk)->image)->kind == CODE_UNKNOWN;
    return UNWIND_DECLINED;
}

/* The isolate in which the code still is, or NULL. */
static struct v8_isolate *reread(const struct engine *engine, const struct code *code,
                                 struct v8_piece *piece)
{
    remote_memory_forget(engine->v8.process->memory);
    for (size_t i = 0; i < engine->isolates.all->len; i++) {
        struct v8_isolate *isolate = engine->isolates.all->pdata[i];
        if (v8_code_cache_knows(isolate->cache, code->address) &&
            v8_code_cache_reread(isolate->cache, code, piece))
            return isolate;
    }
    return NULL;
}

static bool find_pins(void *state, const struct code *code, struct pins *pins)
{
    const struct node *node = state;
    if (g_strcmp0(code->module, V8_MODULE) != 0)
        return false;
    pins->may_move = true;
    node_pin(node->process, code, pins);
    struct v8_piece piece;
    if (own_engine(node) && v8_piece_of(code))
        pins->is_superseded = !reread(node->engine, code, &piece) ||
                              v8_piece_is_deoptimized(&node->engine->v8, &piece);
    return true;
}

static bool keep_in_place(void *state, const struct code *code, GError **error)
{
    const struct engine *engine = own_engine(state);
    if (!engine || !v8_piece_of(code))
        return true;
    struct v8_piece piece;
    const struct v8_isolate *isolate = reread(engine, code, &piece);
    if (isolate && !v8_stop_moving_code(isolate->heap, code->address, error))
        return false;
    return (isolate && reread(engine, code, &piece)) ||
           error_set(error, "V8 has moved or freed the code of %s; try again", code->function.name);
}

static char *thread_name(void *state, pid_t tid)
{
    const struct engine *engine = own_engine(state);
    const struct v8_isolate *isolate =
        engine ? v8_isolates_of_thread(&engine->isolates, tid) : NULL;
    return isolate && isolate->name && *isolate->name ? g_strdup(isolate->name) : NULL;
}

static void finish(void *state, G_GNUC_UNUSED enum runtime_end end)
{
    struct node *node = state;
    struct engine *engine = own_engine(node);
    if (!engine && node->layout && node->has_met_unknown_code &&
        !perf_files_are_written(node->process))
        node_warn_of_no_reading(node->process->host, node->layout, node->refusal);
    if (engine) {
        node_warn_of_unknown_functions(node->process->host, &engine->walker);
        g_clear_pointer(&engine->deopts, v8_deopts_destroy);
        v8_walker_clear(&engine->walker);
        v8_isolates_clear(&engine->isolates);
        image_release(engine->v8.engine);
        engine->v8.process = NULL;
    }
    g_clear_pointer(&node->engine, g_rc_box_release);
    node_files_remove(&node->files, node->process);
    g_free(node);
}

static const struct runtime_setting settings[] = {
    {NODE_FLAGS, "none|environment|all",
     "Read Node's memory, or else have it describe its code through NODE_OPTIONS: with names, or "
     "with lines too"},
    {NODE_SOURCE_MAPS, "on|off", "Show the names and lines that scripts' source maps give"},
    {0},
};

const struct runtime_adapter adapter_node = {
    .name = "node",
    .settings = settings,
    .start = start,
    .prepare_launch = prepare_launch,
    .inspect_file = inspect_file,
    .free_file_data = g_free,
    .mapped = mapped,
    .fork = fork_node,
    .poll = poll_node,
    .list_code = list_code,
    .step = step,
    .find_pins = find_pins,
    .keep_in_place = keep_in_place,
    .thread_name = thread_name,
    .finish = finish,
};
