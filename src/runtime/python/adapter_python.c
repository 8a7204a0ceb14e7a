/*
 * From 3.12 on, CPython can enter each Python function through a trampoline of its own, and name
 * those in a perf map, which another adapter reads. That slows calls down, so it is the user's
 * choice. We ask for the map and not the dump, whose last functions wait in a buffer.
 */
#include "runtime/perf_files/perf_files.h"

extern const struct dialect dialect_python;

enum {
    FIRST_WITH_TRAMPOLINES = 12
};

struct python_recording {
    struct runtime_host *host;
    bool has_asked;
};

struct python_process {
    struct runtime_process *process;
    bool owns_map;
    bool is_fork;
    bool writes_files;
    struct frame_rule call_rule; /* of a trampoline at its call; they are all copies of one */
};

static bool start(struct runtime_host *host, void **shared, G_GNUC_UNUSED GError **error)
{
    struct python_recording *recording = *shared = g_new0(struct python_recording, 1);
    recording->host = host;
    return true;
}

static void prepare_launch(void *shared, struct runtime_launch *launch)
{
    struct python_recording *recording = shared;
    const char *users = g_environ_getenv(launch->environment, "PYTHONPERFSUPPORT");
    recording->has_asked = g_str_equal(runtime_option(recording->host, "python.functions"), "on") &&
                           (!users || g_ascii_strtoll(users, NULL, 10) == 0);
    if (recording->has_asked)
        launch->environment = g_environ_setenv(launch->environment, "PYTHONPERFSUPPORT", "1", true);
}

/* The interpreter is in python3.N, or in libpython3.N.so. */
static bool is_recent_python(const char *path)
{
    const char *name = strrchr(path, '/'), *stem = "python3.";
    if (!name++)
        return false;
    if (g_str_has_prefix(name, "lib"))
        name += strlen("lib");
    return g_str_has_prefix(name, stem) &&
           g_ascii_strtoll(name + strlen(stem), NULL, 10) >= FIRST_WITH_TRAMPOLINES;
}

static bool user_wants_map(const struct target *target)
{
    g_auto(GStrv) arguments = target_arguments(target);
    for (char **word = arguments; word && *word; word++)
        if (g_str_equal(*word, "-Xperf") ||
            (g_str_equal(*word, "-X") && g_strcmp0(word[1], "perf") == 0))
            return true;
    return false;
}

static void *mapped(void *shared, void *state, struct runtime_process *process,
                    G_GNUC_UNUSED const struct map_entry *entry, const struct mapping *mapping)
{
    const struct python_recording *recording = shared;
    struct python_process *python = state;
    if (!python && mapping->elf && is_recent_python(mapping->elf->path)) {
        python = g_new0(struct python_process, 1);
        python->process = process;
        python->owns_map = recording->has_asked && !user_wants_map(&process->target);
    }
    return python;
}

/* The child starts a map of its own. */
static void *fork_python(void *state, struct runtime_process *child)
{
    struct python_process *python = g_memdup2(state, sizeof *python);
    python->process = child;
    python->is_fork = true;
    return python;
}

static void poll_python(void *state)
{
    struct python_process *python = state;
    python->writes_files = perf_files_are_written(python->process);
    if (python->owns_map)
        perf_files_claim_map(python->process, &dialect_python);
}

/* A map has no unwind tables, but a trampoline is four instructions, which leave no doubt. */
static enum unwind_step step(void *state, struct unwind_walk *walk)
{
    struct python_process *python = state;
    const struct unwind_frame *frame = unwind_current(walk);
    if (code_of(frame->image)->module != dialect_python.module || !walk->is_return)
        return UNWIND_DECLINED;
    struct trace_request request = {address_space_instructions(walk->space), .pc = frame->pc};
    struct frame_rule traced;
    if (python->call_rule.type == RULE_NONE && walk->arch->trace_frame(&request, &traced))
        python->call_rule = traced;
    struct registers caller;
    return unwind_apply_rule(walk, &python->call_rule, &caller) ? unwind_return_to(walk, &caller)
                                                                : UNWIND_DECLINED;
}

static void finish(void *state, G_GNUC_UNUSED enum runtime_end end)
{
    struct python_process *python = state;
    struct runtime_process *process = python->process;
    if (!python->writes_files && !python->is_fork)
        runtime_warn(process->host,
                     "Python's functions are not shown; for them, at the cost of slower calls, %s",
                     process->was_running || python->owns_map
                         ? "start Python with '-X perf'"
                         : "record with '--runtime-option python.functions=on'");
    g_free(python);
}

static const struct runtime_setting settings[] = {
    {"python.functions", "off|on",
     "Show Python's functions (3.12 and later), which makes each call slower"},
    {0},
};

const struct runtime_adapter adapter_python = {
    .name = "python",
    .settings = settings,
    .start = start,
    .prepare_launch = prepare_launch,
    .stop = g_free,
    .mapped = mapped,
    .fork = fork_python,
    .poll = poll_python,
    .step = step,
    .finish = finish,
};
