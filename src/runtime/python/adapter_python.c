/*
 * CPython. We read a thread's Python frames at the moment of each sample, with no flag.
 *
 * Where its memory cannot be read, CPython 3.12 and later can instead enter each function through a
 * trampoline, and name those in a perf map, which another adapter reads. That slows calls down. We
 * ask for the map and not the dump, whose last functions wait in a buffer.
 */
#include "base/containers/each.h"
#include "runtime/perf_files/perf_files.h"
#include "runtime/python/splice.h"

#define PYTHON_FUNCTIONS "python.functions"

extern const struct runtime_adapter adapter_python;
extern const struct dialect dialect_python;

enum {
    FIRST_WITH_TRAMPOLINES = 12,
    FEW_ATTEMPTS = 100,
};

struct python_recording {
    struct runtime_host *host;
    bool has_asked;
};

struct python_process {
    struct python_splicer splicer; /* without a reader if we do not read it */
    uint64_t bias;
    int refusal; /* the errno of trying to */
    bool has_interpreted;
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
    recording->has_asked = g_str_equal(runtime_option(recording->host, PYTHON_FUNCTIONS), "on") &&
                           (!users || g_ascii_strtoll(users, NULL, 10) == 0);
    if (recording->has_asked)
        launch->environment = g_environ_setenv(launch->environment, "PYTHONPERFSUPPORT", "1", true);
}

static void *inspect_file(struct elf_image *file)
{
    return python_layout_read(file);
}

static void begin_reading(struct python_process *python)
{
    struct python_splicer *splicer = &python->splicer;
    const struct target *target = &splicer->process->target;
    uint8_t byte;
    if (!target_read(target, python->bias + splicer->layout->interpreter.start, &byte, 1) &&
        errno != ESRCH && errno != EFAULT)
        python->refusal = errno;
    if (splicer->layout->is_known && !python->refusal &&
        g_str_equal(runtime_option(splicer->process->host, PYTHON_FUNCTIONS), "read"))
        splicer->reader =
            python_reader_create(&(struct python){*target, *splicer->layout, python->bias});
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
        python = g_new0(struct python_process, 1);
        python->splicer =
            (struct python_splicer){process, image_retain(mapping->elf), .layout = layout};
        python->bias = mapping->bias;
        python->owns_map = recording->has_asked && !user_wants_map(&process->target);
        target_refresh(&process->target); /* it may have entered a namespace since it began */
        begin_reading(python);
    }
    return python;
}

/* The child starts a map of its own. */
static void *fork_python(void *state, struct runtime_process *child)
{
    struct python_process *python = g_memdup2(state, sizeof *python);
    python->splicer.process = child;
    python->splicer.reader = NULL;
    image_retain(python->splicer.file);
    begin_reading(python);
    python->is_fork = true;
    return python;
}

static void poll_python(void *state)
{
    struct python_process *python = state;
    python->writes_files = perf_files_are_written(python->splicer.process);
    if (python->owns_map)
        perf_files_claim_map(python->splicer.process, &dialect_python);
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

static struct script_reader *script_reader(void *state, const GArray *frames)
{
    struct python_process *python = state;
    FOR_EACH_IN (frames, struct unwind_frame, frame) {
        if (python_is_interpreter(&python->splicer, frame)) {
            python->has_interpreted = true;
            return python->splicer.reader ? &python->splicer.reader->base : NULL;
        }
    }
    return NULL;
}

static void splice_frames(void *state, GArray *frames, const GArray *script)
{
    const struct python_process *python = state;
    if (python->splicer.reader)
        python_splice(&python->splicer, frames, script);
}

/* NULL if nothing is wrong, or the user has chosen it. */
static char *find_obstacle(const struct python_process *python)
{
    const struct python_reader *reader = python->splicer.reader;
    if (python->refusal)
        return g_strdup_printf("we may not read its memory (%s)", g_strerror(python->refusal));
    if (!python->splicer.layout->is_known ||
        (reader && reader->attempts > FEW_ATTEMPTS && !reader->successes))
        return g_strdup_printf("jitscope does not know the layout of this Python 3.%u",
                               python->splicer.layout->minor);
    return NULL;
}

static const char *find_cure(const struct python_process *python)
{
    if (python->splicer.layout->minor < FIRST_WITH_TRAMPOLINES)
        return python->refusal ? "run jitscope as root or with CAP_SYS_PTRACE"
                               : "use a release build of 3.9 or later";
    return python->splicer.process->was_running || python->owns_map
               ? "at the cost of slower calls, start Python with '-X perf'"
               : "at the cost of slower calls, record with '--runtime-option " PYTHON_FUNCTIONS
                 "=on'";
}

static void finish(void *state, G_GNUC_UNUSED enum runtime_end end)
{
    struct python_process *python = state;
    g_autofree char *obstacle = find_obstacle(python);
    if (obstacle && python->has_interpreted && !python->writes_files && !python->is_fork)
        runtime_warn(python->splicer.process->host,
                     "Python's functions are not shown, because %s; %s", obstacle,
                     find_cure(python));
    if (python->splicer.reader)
        script_reader_release(&python->splicer.reader->base);
    image_release(python->splicer.file);
    g_free(python);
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
    .fork = fork_python,
    .poll = poll_python,
    .step = step,
    .script_reader = script_reader,
    .splice = splice_frames,
    .finish = finish,
};
