#include "runtime/node/flags.h"

#include <fcntl.h>

#include "base/files/file.h"
#include "runtime/perf_files/perf_files.h"

/* The underscores tell these from the same options of the user's. */
#define FOR_NAMES "--perf_basic_prof_only_functions --interpreted_frames_native_stack"
#define FOR_EVERYTHING "--perf_basic_prof --perf_prof --interpreted_frames_native_stack"

extern const struct dialect dialect_v8;

bool node_flags_are_wanted(const struct runtime_host *host)
{
    return !g_str_equal(runtime_option(host, NODE_FLAGS), "none");
}

static const char *our_options(const struct runtime_host *host)
{
    return g_str_equal(runtime_option(host, NODE_FLAGS), "all") ? FOR_EVERYTHING : FOR_NAMES;
}

static bool can_make_file(const char *folder)
{
    AUTO_CLOSE int trial = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    return trial >= 0 || (errno == EOPNOTSUPP && access(folder, W_OK) == 0);
}

void node_flags_add(struct runtime_host *host, struct runtime_launch *launch)
{
    /* V8 aborts if it cannot make its map, and prints its log if it cannot make that. */
    if (!can_make_file("/tmp") || !can_make_file(".")) {
        runtime_warn(host, "Node got no flags, because they have it write to /tmp and the current "
                           "folder; let it make files in both");
        return;
    }
    const char *users = g_environ_getenv(launch->environment, "NODE_OPTIONS");
    g_autofree char *all = g_strjoin(" ", our_options(host), users, NULL);
    launch->environment = g_environ_setenv(launch->environment, "NODE_OPTIONS", all, true);
}

/* NULL if the process has gone, or was started without our options. */
static char *options_of_user(const struct runtime_process *process)
{
    g_auto(GStrv) arguments = target_arguments(&process->target);
    g_auto(GStrv) environment = target_environment(&process->target);
    const char *all = environment ? g_environ_getenv(environment, "NODE_OPTIONS") : NULL;
    const char *ours = our_options(process->host);
    if (!all || !arguments || !g_str_has_prefix(all, ours))
        return NULL;
    g_autofree char *given = g_strjoinv(" ", arguments);
    return g_strdelimit(g_strconcat(all + strlen(ours), " ", given, NULL), "_", '-');
}

struct node_files node_files_find(const struct runtime_process *process)
{
    struct node_files files = {.folder = -1};
    if (!node_flags_are_wanted(process->host) || process->was_running)
        return files;
    /* One that has already gone most likely had only what we gave it. */
    g_autofree char *users = options_of_user(process);
    if (!users && !target_has_ended(process->target.pid))
        return files;
    files.has_map = !g_regex_match_simple("--perf-basic-prof", users ?: "", 0, 0);
    files.has_dump = !g_regex_match_simple("--perf-prof", users ?: "", 0, 0);
    files.has_logs = !g_regex_match_simple("--(perf-|prof|log)", users ?: "", 0, 0);
    /* Not by its path, where the process's user could put a link meanwhile. */
    g_autofree char *folder = g_strdup_printf("/proc/%d/cwd", process->target.pid);
    files.folder = open(folder, O_PATH | O_CLOEXEC);
    if (files.folder < 0)
        files.folder = open(".", O_PATH | O_CLOEXEC);
    return files;
}

void node_files_claim(const struct node_files *files, struct runtime_process *process)
{
    if (files->has_map)
        perf_files_claim_map(process, &dialect_v8);
}

void node_files_remove(struct node_files *files, const struct runtime_process *process)
{
    if (files->folder < 0)
        return;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", files->folder);
    g_autofree char *log = g_strdup_printf("isolate-0x*-%d-v8.log", process->target.own_pid);
    g_autofree char *dump = g_strdup_printf("jit-%d.dump", process->target.own_pid);
    g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if ((files->has_logs && g_pattern_match_simple(log, name)) ||
            (files->has_dump && g_str_equal(dump, name)))
            unlinkat(files->folder, name, 0);
    file_close(&files->folder);
}
