/*
 * CPython. We read a thread's Python frames at the moment of each sample, with no flag.
 *
 * Where its memory cannot be read, CPython 3.12 and later can instead enter each function through a
 * trampoline, and name those in a perf map, which another adapter reads. That slows calls down. We
 * ask for the map and not the dump, whose last functions wait in a buffer.
 */

#include "runtime/perf_files/perf_files.h"
#include "runtime/python/frames.h"
#include "runtime/python/threads.h"
#include "runtime/script/splice.h"

#define PYTHON_FUNCTIONS "python.functions"

extern const struct runtime_adapter adapter_python;
extern const struct dialect dialect_python;

enum {
    FIRST_WITH_TRAMPOLINES = 12,
};

struct python_recording {
    struct runtime_host *host;
    bool has_asked;
};

struct python_process {
    struct interpreter interpreter;
    bool owns_map;
    bool writes_files;
    struct frame_rule call_rule; /* of a trampoline at its call; they are all copies of one */
};

static const struct language python_language = {"Python", PYTHON_MODULE, .jit_distance = 1,
                                                .size = sizeof(struct python_process),
                                                .read = python_frames_read};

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
    recording->has_asked = g_str_equal(runtime_option(recording->host, PYTHON_FUNCTIONS), "on") &&
                           (!users || g_ascii_strtoll(users, NULL, 10) == 0);
    if (recording->has_asked)
        launch->environment = g_environ_setenv(launch->environment, "PYTHONPERFSUPPORT", "1", true);
}

static void *inspect_file(struct elf_image *file)
{
    return python_layout_read(file);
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
    const struct python_layout *layout =
        python ? NULL : runtime_file_data(mapping, &adapter_python);
    if (layout) {
        python = interpreter_create(&python_language, process, mapping, &layout->base);
        python->interpreter.is_read &=
            g_str_equal(runtime_option(process->host, PYTHON_FUNCTIONS), "read");
        python->owns_map = recording->has_asked && !user_wants_map(&process->target);
    }
    return python;
}

static void poll_python(void *state)
{
    struct python_process *python = state;
    python->writes_files = perf_files_are_written(python->interpreter.process);
    if (python->owns_map)
        perf_files_claim_map(python->interpreter.process, &dialect_python);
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

static const char *find_cure(const struct python_process *python)
{
    if (python->interpreter.layout->minor < FIRST_WITH_TRAMPOLINES)
        return python->interpreter.refusal ? "run jitscope as root or with CAP_SYS_PTRACE"
                                           : "use a release build of 3.9 or later";
    return python->interpreter.process->was_running || python->owns_map
               ? "at the cost of slower calls, start Python with '-X perf'"
               : "at the cost of slower calls, record with '--runtime-option " PYTHON_FUNCTIONS
                 "=on'";
}

static void finish(void *state, enum runtime_end end)
{
    struct python_process *python = state;
    g_autofree char *obstacle = interpreter_find_obstacle(&python->interpreter);
    if (obstacle && !python->writes_files)
        runtime_warn(python->interpreter.process->host,
                     "Python's functions are not shown, because %s; %s", obstacle,
                     find_cure(python));
    interpreter_finish(state, end);
}

static const struct runtime_setting settings[] = {
    {PYTHON_FUNCTIONS, "read|off|on",
     "Read Python's functions from its memory, show its C functions alone, or have it name them "
     "(3.12 and later), which makes each call slower"},
    {0},
};

const struct runtime_adapter adapter_python = {
    .name = "python",
    .settings = settings,
    .start = start,
    .prepare_launch = prepare_launch,
    .stop = g_free,
    .inspect_file = inspect_file,
    .free_file_data = g_free,
    .mapped = mapped,
    .fork = interpreter_fork,
    .poll = poll_python,
    .step = step,
    .script_reader = interpreter_reader,
    .splice = interpreter_splice,
    .thread_name = python_threads_name,
    .finish = finish,
};
