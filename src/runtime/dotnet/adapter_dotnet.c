/*
 * .NET writes a jitdump when its environment says so, and keeps frame pointers. Another adapter
 * reads the dump; unlike the map, it has times, bytes and the precompiled methods. A
 * process that we did not start is asked for its events instead.
 */
#include <unistd.h>

#include "runtime/dotnet/methods.h"
#include "runtime/perf_files/perf_files.h"

struct dotnet_recording {
    struct runtime_host *host;
    char *folder; /* of the dumps that we asked for, or NULL */
};

struct dotnet_process {
    struct runtime_process *process;
    char *our_dump;
    struct dotnet_methods methods;
    bool was_asked;
};

static bool start(struct runtime_host *host, void **shared, G_GNUC_UNUSED GError **error)
{
    struct dotnet_recording *recording = *shared = g_new0(struct dotnet_recording, 1);
    recording->host = host;
    return true;
}

static void stop(void *shared)
{
    struct dotnet_recording *recording = shared;
    g_free(recording->folder);
    g_free(recording);
}

static void prepare_launch(void *shared, struct runtime_launch *launch)
{
    struct dotnet_recording *recording = shared;
    g_autofree char *dotnet = g_find_program_in_path("dotnet");
    bool is_installed = dotnet || g_environ_getenv(launch->environment, "DOTNET_ROOT");
    if (g_str_equal(runtime_option(recording->host, "dotnet.dump"), "off") ||
        g_environ_getenv(launch->environment, "DOTNET_PerfMapEnabled") ||
        g_environ_getenv(launch->environment, "COMPlus_PerfMapEnabled") ||
        (runtime_launch_is_node(launch) && !is_installed))
        return;
    const char *folder = runtime_folder(recording->host);
    recording->folder = folder ? realpath(folder, NULL) : NULL;
    if (!recording->folder)
        return;
    const char *const variables[][2] = {
        {"DOTNET_PerfMapEnabled", "2"}, /* the dump alone */
        {"DOTNET_PerfMapJitDumpPath", recording->folder},
        /* Stubs one by one. By default they come in blocks, and the first block ends the dump. */
        {"DOTNET_PerfMapStubGranularity", "2"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
        launch->environment =
            g_environ_setenv(launch->environment, variables[i][0], variables[i][1], true);
}

static void *mapped(void *shared, void *state, struct runtime_process *process,
                    const struct map_entry *entry, const struct mapping *mapping)
{
    const struct dotnet_recording *recording = shared;
    struct dotnet_process *dotnet = state;
    bool is_dump = perf_files_is_dump(entry);
    g_autofree char *folder = is_dump ? g_path_get_dirname(entry->path) : NULL;
    bool is_our_dump = is_dump && g_strcmp0(folder, recording->folder) == 0;
    /* A program that is published as a single file has the runtime inside it. */
    if (!dotnet &&
        (is_our_dump || (mapping->elf && g_str_has_suffix(mapping->elf->path, "/libcoreclr.so")))) {
        dotnet = g_new0(struct dotnet_process, 1);
        dotnet->process = dotnet->methods.process = process;
        process->space.keeps_frame_pointer = true;
        process->space.runtime_file = mapping->elf;
    }
    if (is_our_dump && !dotnet->our_dump)
        dotnet->our_dump = g_strdup(entry->path);
    return dotnet;
}

static bool may_ask(const struct runtime_process *process)
{
    return process->was_running && !perf_files_are_written(process) &&
           g_str_equal(runtime_option(process->host, "dotnet.dump"), "on");
}

static void poll_dotnet(void *state)
{
    struct dotnet_process *dotnet = state;
    if (!dotnet->was_asked && may_ask(dotnet->process)) {
        if (runtime_options(dotnet->process->host)->is_snapshot)
            dotnet_methods_list(&dotnet->methods);
        else
            dotnet_methods_follow(&dotnet->methods);
    }
    dotnet->was_asked = true;
    dotnet_methods_poll(&dotnet->methods);
}

static void list_code(void *state)
{
    struct dotnet_process *dotnet = state;
    if (dotnet->methods.rundown)
        dotnet_methods_list(&dotnet->methods);
}

static void finish(void *state, G_GNUC_UNUSED enum runtime_end end)
{
    struct dotnet_process *dotnet = state;
    dotnet_methods_finish(&dotnet->methods);
    if (!perf_files_are_written(dotnet->process) && !dotnet->methods.are_listed)
        runtime_warn(dotnet->process->host,
                     ".NET %s; run it under 'jitscope record --', or start it with "
                     "DOTNET_PerfMapEnabled=2 DOTNET_PerfMapStubGranularity=2",
                     may_ask(dotnet->process)
                         ? "did not name its methods through its diagnostics socket"
                         : "was started without the settings that name its methods");
    if (dotnet->our_dump)
        unlink(dotnet->our_dump);
    g_free(dotnet->our_dump);
    g_free(dotnet);
}

static const struct runtime_setting settings[] = {
    {"dotnet.dump", "on|off",
     "Have .NET name its methods: in a jitdump, or with -p through its diagnostics socket"},
    {0},
};

const struct runtime_adapter adapter_dotnet = {
    .name = "dotnet",
    .settings = settings,
    .start = start,
    .prepare_launch = prepare_launch,
    .stop = stop,
    .mapped = mapped,
    .poll = poll_dotnet,
    .list_code = list_code,
    .finish = finish,
};
