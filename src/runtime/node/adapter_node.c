/*
 * Node. V8 can describe its code in perf's files, which another adapter reads; this one has it do
 * so without the user's asking, and clears up afterwards. Every Node below a launch inherits
 * NODE_OPTIONS and writes a map; those that are started through the stand-in write a dump as well.
 */
#include <fcntl.h>

#include "base/files/file.h"
#include "runtime/node/builtins.h"
#include "runtime/node/pinning.h"
#include "runtime/node/program.h"
#include "runtime/node/stand_in.h"
#include "runtime/node/wishes.h"
#include "runtime/perf_files/perf_files.h"

extern const struct dialect dialect_v8;

enum {
    SMALLEST_ENGINE = 8 << 20
};

struct node_recording {
    struct runtime_host *host;
    bool has_asked;  /* we have added to a launch */
    unsigned wishes; /* in the launch's environment */
    struct stand_in stand_in;
};

struct node_process {
    struct node_recording *recording; /* NULL in a child that has yet to exec */
    struct runtime_process *process;
    struct builtins builtins;
    bool owns_map;
    int log_folder;   /* where V8 may write logs on our account, or -1 */
    bool awaits_dump; /* we asked for one, or would have */
    bool has_met_unknown_code;
};

static bool start(struct runtime_host *host, void **shared, G_GNUC_UNUSED GError **error)
{
    struct node_recording *recording = *shared = g_new0(struct node_recording, 1);
    recording->host = host;
    return true;
}

static void stop(void *shared)
{
    struct node_recording *recording = shared;
    stand_in_clear(&recording->stand_in, recording->host);
    g_free(recording);
}

static void prepare_launch(void *shared, struct runtime_launch *launch)
{
    struct node_recording *recording = shared;
    const char *setting = runtime_option(recording->host, "node.flags");
    if (g_str_equal(setting, "none"))
        return;
    recording->has_asked = true;
    recording->wishes = node_wishes(NULL, launch->environment);

    g_autofree char *in_path = g_find_program_in_path("node");
    enum node_program direct = node_program_at(launch->program), usual = node_program_at(in_path);
    if (!(recording->wishes & (NODE_WANTS_MAP | NODE_WANTS_DUMP | NODE_SHUNS_FLAGS)) &&
        node_our_options_are_safe(direct ?: usual))
        launch->environment = node_add_our_options(launch->environment);
    if (g_str_equal(setting, "all") && (direct || usual))
        stand_in_install(&recording->stand_in, recording->host, launch, direct,
                         usual ? in_path : NULL);
}

extern const struct runtime_adapter adapter_node;

static void *recognize(struct elf_image *file)
{
    return elf_image_find_symbol(file, "node_module_register", false, &(uint64_t){0}) ? file : NULL;
}

static bool holds_node(const struct map_entry *entry, const struct mapping *mapping)
{
    return entry->end - entry->start >= SMALLEST_ENGINE &&
           runtime_file_data(mapping, &adapter_node);
}

/* Works out which of the files that the process will write are on our account. */
static void find_our_files(struct node_process *node)
{
    const struct target *target = &node->process->target;
    struct stand_in_note note = {0};
    if (!stand_in_read_note(&node->recording->stand_in, target->own_pid, &note)) {
        g_auto(GStrv) arguments = target_arguments(target);
        g_auto(GStrv) environment = target_environment(target);
        note.wishes = environment ? node_wishes(arguments, environment) : node->recording->wishes;
    }
    node->awaits_dump = note.added_flags && !(note.wishes & NODE_WANTS_DUMP);
    node->owns_map = !(note.wishes & NODE_WANTS_MAP);
    if (node->owns_map && !note.added_flags && !(note.wishes & NODE_WANTS_LOG)) {
        /* Not by its path, where the process's user could put a link meanwhile. */
        g_autofree char *folder = g_strdup_printf("/proc/%d/cwd", target->pid);
        node->log_folder = open(folder, O_PATH | O_CLOEXEC);
        if (node->log_folder < 0)
            node->log_folder = open(".", O_PATH | O_CLOEXEC);
    }
}

static void *mapped(void *shared, void *state, struct runtime_process *process,
                    const struct map_entry *entry, const struct mapping *mapping)
{
    struct node_process *node = state;
    if (!node && holds_node(entry, mapping)) {
        node = g_new(struct node_process, 1);
        struct builtins builtins = {image_retain(mapping->elf), mapping->bias};
        *node = (struct node_process){shared, process, builtins, .log_folder = -1};
        process->space.keeps_frame_pointer = true;
        process->space.runtime_file = mapping->elf;
        if (node->recording->has_asked && !process->was_running)
            find_our_files(node);
    }
    if (node && perf_files_is_dump(entry))
        node->awaits_dump = false;
    if (node && mapping->elf == node->builtins.engine)
        builtins_cover_copies(&node->builtins, process);
    return node;
}

/* A child has our covers over the builtins until it execs, but no files of its own. */
static void *fork_node(void *state, struct runtime_process *child)
{
    const struct node_process *parent = state;
    struct node_process *node = g_new(struct node_process, 1);
    *node = (struct node_process){NULL, child, parent->builtins, .log_folder = -1};
    image_retain(node->builtins.engine);
    return node;
}

static void poll_node(void *state)
{
    struct node_process *node = state;
    if (node->owns_map)
        perf_files_claim_map(node->process, &dialect_v8);
}

static void find_code(void *state, G_GNUC_UNUSED uint64_t address)
{
    ((struct node_process *)state)->has_met_unknown_code = true;
}

static enum unwind_step step(void *state, struct unwind_walk *walk)
{
    builtins_redirect(&((struct node_process *)state)->builtins, walk);
    return UNWIND_DECLINED;
}

static bool find_pins(void *state, const struct code *code, struct pins *pins)
{
    if (g_strcmp0(code->module, dialect_v8.module) != 0)
        return false;
    pins->may_move = true;
    node_pin(((struct node_process *)state)->process, code, pins);
    return true;
}

static void remove_logs(int folder, pid_t own_pid)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", folder);
    g_autofree char *pattern = g_strdup_printf("isolate-0x*-%d-v8.log", own_pid);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_pattern_match_simple(pattern, name))
            unlinkat(folder, name, 0);
}

static void explain_what_is_lacking(const struct node_process *node)
{
    const struct runtime_process *process = node->process;
    bool has_names = perf_files_are_written(process);
    if (!has_names && node->has_met_unknown_code && !process->was_running && !node_can_make_map())
        runtime_warn(process->host, "JavaScript has no names, because Node cannot write its map; "
                                    "let it make files in /tmp");
    else if (!has_names && (process->was_running || node->has_met_unknown_code))
        runtime_warn(process->host,
                     "Node was started without the flags that name its JavaScript; run it "
                     "directly under 'jitscope record --', or start it with NODE_OPTIONS="
                     "'--perf-basic-prof-only-functions --interpreted-frames-native-stack'");
    if (has_names && node->awaits_dump)
        runtime_warn(process->host,
                     "JavaScript has no line numbers, because Node could not make a jitdump; start "
                     "it in a folder that it can write to, with a TMPDIR that is not noexec");
}

static void finish(void *state, enum runtime_end end)
{
    struct node_process *node = state;
    struct runtime_process *process = node->process;
    if (node->recording) {
        explain_what_is_lacking(node);
        stand_in_tidy(&node->recording->stand_in, process->target.own_pid, end == RUNTIME_LEFT);
    }
    if (node->log_folder >= 0)
        remove_logs(node->log_folder, process->target.own_pid);
    file_close(&node->log_folder);
    image_release(node->builtins.engine);
    g_free(node);
}

static const struct runtime_setting settings[] = {
    {"node.flags", "all|environment|none",
     "How Node is asked to describe its code: by a link in PATH and NODE_OPTIONS, by NODE_OPTIONS "
     "alone (names, but no lines), or not at all"},
    {0},
};

const struct runtime_adapter adapter_node = {
    .name = "node",
    .settings = settings,
    .start = start,
    .prepare_launch = prepare_launch,
    .stop = stop,
    .stand_in = stand_in_run,
    .inspect_file = recognize,
    .mapped = mapped,
    .fork = fork_node,
    .poll = poll_node,
    .find_code = find_code,
    .step = step,
    .find_pins = find_pins,
    .finish = finish,
};
