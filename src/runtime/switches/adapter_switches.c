/* Sets a runtime's switch when we launch it, and says how to where its code went unnamed. */
#include "runtime/perf_files/perf_files.h"
#include "runtime/switches/erlang.h"
#include "runtime/switches/switches.h"

#define SETTING "switches"

enum {
    FEW_SAMPLES = 10
};

extern const struct runtime_adapter adapter_switches;

struct switch_recording {
    struct runtime_host *host;
    const struct runtime_switch *set; /* by us; may be NULL */
};

struct switch_process {
    struct runtime_process *process;
    const struct runtime_switch *row;
    bool is_set_by_us, writes_files;
    uint64_t unknown_frames;
};

static bool start(struct runtime_host *host, void **shared, G_GNUC_UNUSED GError **error)
{
    struct switch_recording *recording = *shared = g_new0(struct switch_recording, 1);
    recording->host = host;
    return true;
}

static bool matches(const char *pattern, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return pattern && g_regex_match_simple(pattern, name, G_REGEX_RAW, 0);
}

static bool is_wanted(const struct runtime_switch *row, const struct runtime_launch *launch)
{
    if (!matches(row->commands, launch->program) && !matches(row->commands, launch->interpreter))
        return false;
    const char *users = g_environ_getenv(launch->environment, row->variable);
    g_autofree char *arguments = g_strjoinv(" ", launch->arguments);
    return !(users && strstr(users, row->users)) &&
           !(*row->users && strstr(arguments, row->users)) &&
           (!row->is_understood || row->is_understood(launch));
}

static void prepare_launch(void *shared, struct runtime_launch *launch)
{
    struct switch_recording *recording = shared;
    if (g_str_equal(runtime_option(recording->host, SETTING), "off"))
        return;
    for (const struct runtime_switch *row = runtime_switches; row->runtime; row++) {
        if (!is_wanted(row, launch))
            continue;
        g_autofree char *value =
            g_strjoin(" ", row->value, g_environ_getenv(launch->environment, row->variable), NULL);
        launch->environment = g_environ_setenv(launch->environment, row->variable, value, true);
        recording->set = row;
    }
}

static void *inspect_file(struct elf_image *file)
{
    for (const struct runtime_switch *row = runtime_switches; row->runtime; row++)
        if (matches(row->file, file->path))
            return (void *)row;
    return NULL;
}

static void *mapped(void *shared, void *state, struct runtime_process *process,
                    G_GNUC_UNUSED const struct map_entry *entry, const struct mapping *mapping)
{
    const struct switch_recording *recording = shared;
    const struct runtime_switch *row = state ? NULL : runtime_file_data(mapping, &adapter_switches);
    struct switch_process found = {process, row, .is_set_by_us = row == recording->set};
    return row ? g_memdup2(&found, sizeof found) : state;
}

static void *fork_state(void *state, struct runtime_process *child)
{
    struct switch_process *copy = g_memdup2(state, sizeof *copy);
    copy->process = child;
    copy->unknown_frames = 0;
    return copy;
}

static void poll_files(void *state)
{
    struct switch_process *known = state;
    known->writes_files |= perf_files_are_written(known->process);
    if (known->is_set_by_us && known->row->map)
        perf_files_claim_map(known->process, known->row->map);
}

static enum unwind_step step(void *state, struct unwind_walk *walk)
{
    struct switch_process *known = state;
    known->unknown_frames += code_of(unwind_current(walk)->image)->kind == CODE_UNKNOWN;
    return erlang_is_root(walk) ? UNWIND_ROOT : UNWIND_DECLINED;
}

static void finish(void *state, G_GNUC_UNUSED enum runtime_end end)
{
    g_autofree struct switch_process *known = state;
    if (known->unknown_frames > FEW_SAMPLES && !known->writes_files && !known->is_set_by_us)
        runtime_warn(known->process->host, "%s's generated code has no names; %s",
                     known->row->runtime, known->row->advice);
}

const struct runtime_adapter adapter_switches = {
    .name = "switches",
    .settings =
        (const struct runtime_setting[]){
            {SETTING, "on|off", "Set the variable that has Erlang, Julia or Mono name its code"},
            {0},
        },
    .start = start,
    .prepare_launch = prepare_launch,
    .stop = g_free,
    .inspect_file = inspect_file,
    .mapped = mapped,
    .fork = fork_state,
    .poll = poll_files,
    .step = step,
    .finish = finish,
};
